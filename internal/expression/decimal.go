package expression

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/apd/v3"

	"github.com/atoll/atoll/internal/rawjson"
)

const (
	// maxDigits is the most significant digits of a result. One whose whole part needs more is an error.
	maxDigits = 100
	// quotientDigits is how far a division that does not come out goes, which is more than a float64 keeps.
	quotientDigits = 20
)

var exact = apd.Context{Precision: maxDigits, MaxExponent: rawjson.MaxExponent, MinExponent: -rawjson.MaxExponent,
	Traps: apd.DefaultTraps, Rounding: apd.RoundHalfUp}

var errRange = fmt.Errorf("the result needs more than %d digits, or an exponent past %d", maxDigits, rawjson.MaxExponent)

var errPlaces = fmt.Errorf("round() takes a whole number of places, up to %d", maxDigits)

// parse reads a valid JSON number.
func parse(d *apd.Decimal, raw []byte) error {
	if len(raw) <= 18 && parseShort(d, raw) {
		return nil
	}
	if len(raw) <= rawjson.MaxExponent {
		if _, _, err := d.SetString(string(raw)); err == nil && max(d.Exponent, -d.Exponent) <= rawjson.MaxExponent {
			return nil
		}
	}
	return fmt.Errorf("the number %s is too large or too long to compute with", rawjson.Excerpt(raw))
}

// parseShort reads the usual number, which has no exponent, without allocating.
func parseShort(d *apd.Decimal, raw []byte) bool {
	coefficient, exponent, sign := int64(0), 0, int64(1)
	for i, c := range raw {
		switch c {
		case '-':
			sign = -1
		case '.':
			exponent = i + 1 - len(raw)
		case 'e', 'E':
			return false
		default:
			coefficient = coefficient*10 + int64(c-'0')
		}
	}
	d.SetFinite(sign*coefficient, int32(exponent))
	return true
}

// wholeDigits is the number of digits before the point, or less than one for a fraction.
func wholeDigits(d *apd.Decimal) int64 { return d.NumDigits() + int64(d.Exponent) }

type calculation func(result, a, b *apd.Decimal) (apd.Condition, error)

func calculate(f calculation, result, a, b *apd.Decimal) error {
	condition, err := f(result, a, b)
	switch {
	case condition.DivisionByZero() || condition.DivisionUndefined() || condition.InvalidOperation() && b.IsZero():
		return errors.New("division by zero")
	case err == errPlaces:
		return err
	case err != nil, condition.Inexact() && wholeDigits(result) >= maxDigits:
		return errRange
	}
	return nil
}

func divide(result, a, b *apd.Decimal) (apd.Condition, error) {
	c := exact
	c.Precision = uint32(min(max(quotientDigits, wholeDigits(a)-wholeDigits(b)+7), maxDigits))
	return c.Quo(result, a, b)
}

// round rounds a to that many places after the point, halves away from zero.
func round(result, a, places *apd.Decimal) (apd.Condition, error) {
	n, err := places.Int64()
	if err != nil || max(n, -n) > maxDigits {
		return 0, errPlaces
	}
	if int64(a.Exponent) >= -n {
		result.Set(a)
		return 0, nil
	}
	return exact.Quantize(result, a, int32(-n))
}
