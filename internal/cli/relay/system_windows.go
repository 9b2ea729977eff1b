package relay

import "os"

var resizeSignals []os.Signal

// checkOwner leaves the access to the rights that the folder inherits from the data folder.
func checkOwner(folder string) error {
	_, err := os.Stat(folder)
	return err
}
