package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/internal/rawjson"
)

type cellType int

const (
	textCell cellType = iota
	numberCell
	booleanCell
	jsonCell
)

var cellTypes = map[string]cellType{"number": numberCell, "boolean": booleanCell, "json": jsonCell}

// These complete the sentence "the column has X, which".
var (
	errNotNumber  = errors.New("is not a number")
	errAmbiguous  = errors.New("can be read two ways, as a fraction or with a thousands separator")
	errNotBoolean = errors.New("is not true, false, yes, no, 1 or 0")
)

// cellWriter turns the text of cells into JSON.
type cellWriter struct {
	decimalComma bool // a number may have one
	sawComma     bool // one had
	scanner      rawjson.Scanner
}

func (w *cellWriter) append(dst []byte, kind cellType, text []byte) ([]byte, error) {
	switch {
	case kind == textCell:
		return rawjson.AppendString(dst, text), nil
	case len(text) == 0:
		return append(dst, "null"...), nil
	case kind == numberCell:
		w.sawComma = w.sawComma || w.decimalComma && bytes.LastIndexByte(text, ',') > bytes.LastIndexByte(text, '.')
		return appendNumber(dst, text, w.decimalComma)
	case kind == booleanCell:
		return appendBoolean(dst, text)
	}
	w.scanner.Reset()
	var value rawjson.Value
	if err := w.scanner.Scan(&value, text); err != nil {
		return dst, fmt.Errorf("is %w", err)
	}
	return rawjson.AppendCompact(dst, text), nil
}

func appendBoolean(dst, text []byte) ([]byte, error) {
	for _, words := range [][]string{{"true", "yes", "1"}, {"false", "no", "0"}} {
		if slices.ContainsFunc(words, func(word string) bool { return bytes.EqualFold(text, []byte(word)) }) {
			return append(dst, words[0]...), nil
		}
	}
	return dst, errNotBoolean
}

// appendNumber appends a number as JSON writes it, with all its digits.
func appendNumber(dst, text []byte, decimalComma bool) ([]byte, error) {
	if text[0] == '-' {
		dst = append(dst, '-')
	}
	text, exponent, ok := cutExponent(unsigned(text))
	if !ok {
		return dst, errNotNumber
	}
	whole, fraction, err := cutPoint(text, decimalComma)
	if err != nil {
		return dst, err
	}
	start := len(dst)
	for _, c := range whole {
		if isDigit(c) && (c != '0' || len(dst) > start) {
			dst = append(dst, c)
		}
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, exponent...), nil
}

// cutPoint cuts a number at its decimal mark. The whole part may keep thousands separators.
func cutPoint(text []byte, decimalComma bool) (whole, fraction []byte, err error) {
	readings := 0
	for _, marks := range []struct{ point, thousands byte }{{'.', ','}, {',', '.'}} {
		w, f, _ := bytes.Cut(text, []byte{marks.point})
		if len(w)+len(f) == 0 || !allDigits(f) || !allDigits(w) && !grouped(w, marks.thousands) {
			continue
		}
		if marks.point == '.' && allDigits(w) && (!decimalComma || len(w) == len(text)) {
			return w, f, nil
		}
		if readings++; marks.point == '.' || decimalComma {
			whole, fraction, err = w, f, nil
		} else {
			err = errNotNumber
		}
	}
	switch readings {
	case 0:
		err = errNotNumber
	case 2:
		err = errAmbiguous
	}
	return whole, fraction, err
}

// grouped reports whether text is digits in groups of three, such as 1,234,567.
func grouped(text []byte, mark byte) bool {
	for i, c := range text {
		if atMark := (len(text)-i)%4 == 0; atMark && (c != mark || i == 0) || !atMark && !isDigit(c) {
			return false
		}
	}
	return text[0] != '0'
}

// cutExponent cuts text before its e or E, and reports whether what follows is an exponent.
func cutExponent(text []byte) (mantissa, exponent []byte, ok bool) {
	i := slices.IndexFunc(text, func(c byte) bool { return c == 'e' || c == 'E' })
	if i < 0 {
		return text, nil, true
	}
	digits := unsigned(text[i+1:])
	return text[:i], text[i:], len(digits) > 0 && allDigits(digits)
}

// isNumeral reports whether text is a number, with either decimal mark.
func isNumeral(text []byte) bool {
	text, _, ok := cutExponent(unsigned(text))
	_, _, err := cutPoint(text, true)
	return ok && err != errNotNumber
}

func unsigned(text []byte) []byte {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func allDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return !isDigit(c) })
}
