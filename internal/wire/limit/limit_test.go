package limit

import "testing"

func TestSizesReadInBinaryUnits(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 B", 1023: "1023 B", 1024: "1 KiB", 1536: "1.5 KiB", 12: "12 B", 16000: "15.6 KiB", 200000: "195 KiB", 1<<20 - 1: "1 MiB", 1 << 20: "1 MiB", 64 << 20: "64 MiB", 2 << 30: "2 GiB", 1 << 50: "1 PiB",
	} {
		if got := Bytes(n); got != want {
			t.Errorf("Bytes(%d) = %s, want %s", n, got, want)
		}
	}
}

func TestErrorNamesTheLimitAndItsSetting(t *testing.T) {
	got := Message(64 << 20).Error()
	if got != "a message is larger than the limit of 64 MiB (setting limits.message_bytes)" {
		t.Error(got)
	}
}
