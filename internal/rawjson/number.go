package rawjson

import "bytes"

// machine is a state machine that needs no branch for a byte: the states are
// shifts, and a byte's entry holds the next state in six bits at each.
type machine [256]uint64

const (
	stuck = 6 * iota
	begin
	afterMinus
	afterZero
	inWhole
	afterPoint
	inFraction
	afterE
	afterSign
	inExponent

	complete uint64 = 1<<afterZero | 1<<inWhole | 1<<inFraction | 1<<inExponent
)

// number reads one number, and numbers any run of them with commas between.
var number, numbers = func() (one, many machine) {
	on := func(m *machine, text string, to uint64, from ...uint) {
		for _, c := range []byte(text) {
			for _, state := range from {
				m[c] |= to << state
			}
		}
	}
	const digit = "0123456789"
	on(&one, "-", afterMinus, begin)
	on(&one, "0", afterZero, begin, afterMinus)
	on(&one, digit[1:], inWhole, begin, afterMinus)
	on(&one, digit, inWhole, inWhole)
	on(&one, ".", afterPoint, afterZero, inWhole)
	on(&one, digit, inFraction, afterPoint, inFraction)
	on(&one, "eE", afterE, afterZero, inWhole, inFraction)
	on(&one, "+-", afterSign, afterE)
	on(&one, digit, inExponent, afterE, afterSign, inExponent)
	many = one
	on(&many, ",", begin, afterZero, inWhole, inFraction, inExponent)
	on(&many, " ", begin, begin)
	return one, many
}()

// run returns where m gets stuck, and the state before that.
func run(m *machine, d []byte, i int) (end int, state uint64) {
	for state = begin; uint(i) < uint(len(d)); i++ {
		next := m[d[i]] >> (state & 63) & 63
		if next == stuck {
			break
		}
		state = next
	}
	return i, state
}

// leadingNumbers passes over the numbers that open an array, each with its comma. A series
// of readings is the densest JSON there is, and costs a wrong branch for each if read one by one.
func leadingNumbers(d []byte, i int) int {
	end, _ := run(&numbers, d, i)
	return i + bytes.LastIndexByte(d[i:end], ',') + 1
}
