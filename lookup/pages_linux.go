package lookup

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for the heap around a new chunk to be backed by 2 MiB
// pages. That saves most of a load's page faults and of a lookup's TLB misses.
func preferHugePages(chunk []byte) {
	const huge = 2 << 20
	start := uintptr(unsafe.Pointer(unsafe.SliceData(chunk)))
	from, to := start&^(huge-1), (start+uintptr(len(chunk))+2*huge-1)&^(huge-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // only advice
}
