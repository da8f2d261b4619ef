package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
	"unsafe"
)

// at returns d[i], or past the end a byte that no token starts with.
func at(d []byte, i int) byte {
	if uint(i) < uint(len(d)) {
		return d[i]
	}
	return 0
}

// word returns the eight bytes at d[i], which the caller has checked are there.
// A second check by the compiler would be a third of the scanner's work.
func word(d []byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(d)), i))[:])
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// Trim drops JSON white space from both ends.
func Trim(d []byte) []byte {
	for len(d) > 0 && isSpace(d[0]) {
		d = d[1:]
	}
	for len(d) > 0 && isSpace(d[len(d)-1]) {
		d = d[:len(d)-1]
	}
	return d
}

func digits(d []byte, i int) int {
	for uint(i) < uint(len(d)) && isDigit(d[i]) {
		i++
	}
	return i
}

// scalar reads a string, a number or a literal, and returns its end, or -1.
func scalar(d []byte, i int) int {
	switch at(d, i) {
	case '"':
		if i = plain(d, i+1); at(d, i) != '"' {
			if i = restOfString(d, i); i < 0 {
				return -1
			}
		}
		return i + 1
	case 't', 'n':
		if len(d)-i >= 4 && (string(d[i:i+4]) == "true" || string(d[i:i+4]) == "null") {
			return i + 4
		}
	case 'f':
		if len(d)-i >= 5 && string(d[i:i+5]) == "false" {
			return i + 5
		}
	default:
		if end, state := run(&number, d, i); complete>>state&1 != 0 {
			return end
		}
	}
	return -1
}

// plain skips string text eight bytes at a time. It stops at a quote, a
// backslash, a control or non-ASCII byte, or within eight bytes of the end.
func plain(d []byte, i int) int {
	for ; i+8 <= len(d); i += 8 {
		if x := special(word(d, i)); x != 0 {
			return i + bits.TrailingZeros64(x)>>3
		}
	}
	return i
}

// SkipPlain passes over text that a JSON string takes as it is, and also stops at the byte stop and near the end.
func SkipPlain(d []byte, i int, stop byte) int {
	for stops := uint64(stop) * each; i+8 <= len(d); i += 8 {
		x := word(d, i)
		if x = special(x) | ((x^stops)-each)&(0x80*each); x != 0 {
			return i + bits.TrailingZeros64(x)>>3
		}
	}
	return i
}

const each = 0x0101010101010101

// special sets the top bit of the first byte of x that plain stops at. Later bits mean nothing.
func special(x uint64) uint64 {
	// Flipping bit 1 moves the quote next to the control bytes, so one subtraction finds both.
	return (((x ^ 2*each) - 0x21*each) | ((x ^ 0x5C*each) - each) | x) & (0x80 * each)
}

// restOfString goes on where plain stopped, and returns the place of the closing quote, or -1.
func restOfString(d []byte, i int) int {
	for i < len(d) {
		switch c := d[i]; {
		case c == '"':
			return i
		case c == '\\':
			if i = escape(d, i+1); i < 0 {
				return -1
			}
		case c < ' ':
			return -1
		case c < utf8.RuneSelf:
			i = plain(d, i+1)
		default:
			_, size := utf8.DecodeRune(d[i:])
			if size == 1 {
				return -1
			}
			i += size
		}
	}
	return -1
}

// escape reads what follows a backslash, or returns -1. Half a surrogate pair is not text.
func escape(d []byte, i int) int {
	switch at(d, i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		switch r := hex4(d, i+1); {
		case r < 0:
			return -1
		case r&0xF800 != 0xD800:
			return i + 5
		case r < 0xDC00 && at(d, i+5) == '\\' && at(d, i+6) == 'u' && hex4(d, i+7)&^0x3FF == 0xDC00:
			return i + 11
		}
	}
	return -1
}

// hex4 reads four hex digits. The result is negative if one is not.
func hex4(d []byte, i int) int {
	if i+4 > len(d) {
		return -1
	}
	return int(hexValue[d[i]])<<12 | int(hexValue[d[i+1]])<<8 | int(hexValue[d[i+2]])<<4 | int(hexValue[d[i+3]])
}

var hexValue = func() (table [256]int8) {
	for c := range table {
		table[c] = -1
	}
	for n := range int8(16) {
		table["0123456789abcdef"[n]], table["0123456789ABCDEF"[n]] = n, n
	}
	return table
}()
