package probe

import (
	"path/filepath"
	"slices"
	"strings"
)

// Mode says which commands may be run at all.
type Mode string

const (
	Never     Mode = "never"
	OnDemand  Mode = "on-demand"
	Allowlist Mode = "allowlist"
)

// Policy is the operator's rule for what may run. A request cannot override it.
type Policy struct {
	Mode            Mode
	Allowed, Denied []string
}

// dangerous are commands of which some version acts on the machine whatever its arguments say.
const dangerous = ` shutdown reboot halt poweroff fastboot fasthalt init telinit systemd kexec suspend hibernate zzz
 pm-suspend pm-hibernate rtcwake logoff logout tsdiscon kill killall killall5 pkill skill taskkill xkill
 rm rmdir unlink shred dd mkfs mke2fs newfs mkswap fsck fdisk sfdisk cfdisk parted wipefs blkdiscard format diskpart
 swapoff umount pivot_root switch_root su sudo doas pkexec runas login sulogin getty agetty passwd wall `

// Refusal returns why a command may not be probed, or "" if it may. links are its path and every
// step to the real file, so that another name for a denied command is denied too.
func (p Policy) Refusal(links []string) string {
	if p.Mode == Never {
		return "CLICATALOG_EXECUTION_POLICY is never"
	}
	for _, path := range links {
		family, _, _ := strings.Cut(commandName(path), ".") // mkfs.ext4 is mkfs
		if slices.Contains(strings.Fields(dangerous), family) {
			return family + " is never run, as it could change the machine"
		}
		if p.Denies(path) {
			return filepath.Base(path) + " is in CLICATALOG_EXEC_DENYLIST"
		}
	}
	if p.Mode == Allowlist && !listed(p.Allowed, links[0]) {
		return "it is not in CLICATALOG_EXEC_ALLOWLIST"
	}
	if extension := strings.ToLower(filepath.Ext(links[0])); extension == ".bat" || extension == ".cmd" {
		return "a batch file needs a shell"
	}
	return ""
}

// Denies reports whether the deny list names the command.
func (p Policy) Denies(path string) bool { return listed(p.Denied, path) }

func listed(names []string, path string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return commandName(name) == commandName(path) })
}

// commandName ignores case, as the file systems of macOS and Windows do, and Windows' extensions.
func commandName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if extension := filepath.Ext(name); slices.Contains([]string{".exe", ".com", ".bat", ".cmd"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}
