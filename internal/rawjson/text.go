package rawjson

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Text returns a string's decoded text, and any other value as written.
// The result is a slice of raw unless there were escapes to decode.
func Text(raw []byte) []byte {
	if !IsString(raw) {
		return raw
	}
	if text := raw[1 : len(raw)-1]; bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // raw is valid
	return text
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become
// U+FFFD, so check text from outside first.
func AppendString[T []byte | string](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// AppendName appends a member's name and colon to an open object, after a comma if one is due.
func AppendName[T []byte | string](dst []byte, name T) []byte {
	return append(AppendString(Separate(dst), name), ':')
}

// Separate appends a comma, unless dst is empty or ends by opening an object or array.
func Separate(dst []byte) []byte {
	if n := len(dst); n == 0 || dst[n-1] == '{' || dst[n-1] == '[' {
		return dst
	}
	return append(dst, ',')
}

// AppendCompact appends valid JSON without the white space between its tokens.
func AppendCompact(dst, valid []byte) []byte {
	kept := 0
	for i := 0; i < len(valid); i++ {
		if c := valid[i]; c == '"' {
			i = restOfString(valid, plain(valid, i+1))
		} else if c <= ' ' {
			dst = append(dst, valid[kept:i]...)
			kept = i + 1
		}
	}
	return append(dst, valid[kept:]...)
}

// Scalars yields the text of each string, number and literal in compact valid JSON, but no member name.
func Scalars(compact []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i < len(compact); i++ {
			start := i
			switch compact[i] {
			case '{', '}', '[', ']', ',', ':':
				continue
			case '"':
				i = restOfString(compact, plain(compact, i+1))
			default:
				for i+1 < len(compact) && !strings.ContainsRune(",]}", rune(compact[i+1])) {
					i++
				}
			}
			if at(compact, i+1) != ':' && !yield(Text(compact[start:i+1])) {
				return
			}
		}
	}
}

// MaxExponent bounds how far AppendPlain moves a decimal point: 1e999999999 is short, its plain form is not.
const MaxExponent = 1000

// AppendPlain appends a valid number in plain decimal form, with no exponent
// and no spare zeros or sign. It fails if the exponent is past MaxExponent.
func AppendPlain(dst, number []byte) ([]byte, bool) {
	negative := number[0] == '-'
	if negative {
		number = number[1:]
	}
	point := digits(number, 0)
	all := append(make([]byte, 0, 32), number[:point]...)
	end := point
	if at(number, point) == '.' {
		end = digits(number, point+1)
		all = append(all, number[point+1:end]...)
	}
	significant := bytes.TrimLeft(all, "0")
	point -= len(all) - len(significant)
	if significant = bytes.TrimRight(significant, "0"); len(significant) == 0 {
		return append(dst, '0'), true
	}
	if end < len(number) {
		shift, err := strconv.Atoi(string(number[end+1:]))
		if err != nil || shift > MaxExponent || shift < -MaxExponent {
			return dst, false
		}
		point += shift
	}
	if negative {
		dst = append(dst, '-')
	}
	switch {
	case point <= 0:
		return append(append(append(dst, "0."...), strings.Repeat("0", -point)...), significant...), true
	case point >= len(significant):
		return append(append(dst, significant...), strings.Repeat("0", point-len(significant))...), true
	}
	return append(append(append(dst, significant[:point]...), '.'), significant[point:]...), true
}

// IsPlain reports whether a valid number is already in the form that AppendPlain gives.
func IsPlain(number []byte) bool {
	end := digits(number, 1)
	if end == len(number) {
		return string(number) != "-0"
	}
	return number[end] == '.' && digits(number, end+1) == len(number) && number[len(number)-1] != '0'
}

// Equal reports whether two valid values mean the same, however they are spelled or ordered.
func Equal(a, b []byte) bool {
	switch {
	case bytes.Equal(a, b):
		return true
	case IsString(a) && IsString(b):
		return bytes.Equal(Text(a), Text(b))
	case IsNumber(a) && IsNumber(b):
		x, okX := AppendPlain(make([]byte, 0, 32), a)
		y, okY := AppendPlain(make([]byte, 0, 32), b)
		return okX && okY && bytes.Equal(x, y)
	case IsObject(a) && IsObject(b), IsArray(a) && IsArray(b):
		return bytes.Equal(ordered(a), ordered(b))
	}
	return false
}

func ordered(valid []byte) []byte {
	out, _ := jsontext.AppendFormat(nil, valid, jsontext.AllowDuplicateNames(true), jsontext.ReorderRawObjects(true))
	return out
}

// Excerpt shortens text for an error message.
func Excerpt(text []byte) string {
	const most = 200
	if len(text) <= most {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:most]), "") + "…"
}
