package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/atoll/atoll/actors/sqlsource/internal/cell"
)

// The OIDs of built-in types, which never change.
const (
	typeBool, typeBytea, typeInt8, typeInt2, typeInt4, typeText, typeOID = 16, 17, 20, 21, 23, 25, 26
	typeJSON, typeFloat4, typeFloat8, typeChar, typeVarchar, typeDate    = 114, 700, 701, 1042, 1043, 1082
	typeTimestamp, typeTimestampTZ, typeNumeric, typeUUID, typeJSONB     = 1114, 1184, 1700, 2950, 3802
)

// commonTypes are known not to be arrays without asking the server.
var commonTypes = []uint32{typeBool, typeBytea, typeInt8, typeInt2, typeInt4, typeText, typeOID, typeJSON, typeFloat4, typeFloat8,
	typeChar, typeVarchar, typeDate, typeTimestamp, typeTimestampTZ, typeNumeric, typeUUID, typeJSONB}

// converter appends as JSON a value that the server printed.
type converter func(dst, text []byte) ([]byte, error)

func scalar(oid uint32, w *cell.Writer) converter {
	switch oid {
	case typeBool:
		return func(dst, text []byte) ([]byte, error) { return strconv.AppendBool(dst, string(text) == "t"), nil }
	case typeInt2, typeInt4, typeInt8, typeOID, typeFloat4, typeFloat8, typeNumeric:
		return appendNumber
	case typeJSON, typeJSONB:
		return w.AppendJSON
	case typeTimestamp, typeTimestampTZ:
		return new(cell.Clock).Append
	case typeChar: // its padding means nothing in SQL, and would spoil a key
		return func(dst, text []byte) ([]byte, error) { return cell.AppendText(dst, bytes.TrimRight(text, " ")) }
	case typeBytea:
		var data []byte
		return func(dst, text []byte) (_ []byte, err error) {
			data, err = hex.AppendDecode(data[:0], bytes.TrimPrefix(text, []byte(`\x`)))
			return cell.AppendBytes(dst, data), err
		}
	}
	return cell.AppendText
}

func appendNumber(dst, text []byte) ([]byte, error) {
	if last := len(text) - 1; last < 0 || text[last] > '9' { // NaN, Infinity and -Infinity
		return cell.AppendText(dst, text)
	}
	return append(dst, text...), nil
}

// array converts the text of an array, such as {{1,NULL},{"a b",c}}, at any depth.
type array struct {
	element  converter
	unquoted []byte
}

var errBadArray = errors.New("the server sent a malformed array")

func (a *array) append(dst, text []byte) (_ []byte, err error) {
	if bytes.HasPrefix(text, []byte("[")) { // bounds, as in [0:1]={a,b}
		_, text, _ = bytes.Cut(text, []byte("="))
	}
	for len(text) > 0 && err == nil {
		switch text[0] {
		case '{':
			dst, text = append(dst, '['), text[1:]
		case '}':
			dst, text = append(dst, ']'), text[1:]
		case ',':
			dst, text = append(dst, ','), text[1:]
		case '"':
			if text, err = a.unquote(text); err == nil {
				dst, err = a.element(dst, a.unquoted)
			}
		default:
			end := bytes.IndexAny(text, ",}")
			if end < 0 {
				return nil, errBadArray
			}
			if string(text[:end]) == "NULL" {
				dst = append(dst, "null"...)
			} else {
				dst, err = a.element(dst, text[:end])
			}
			text = text[end:]
		}
	}
	return dst, err
}

// unquote reads the quoted element that text starts with.
func (a *array) unquote(text []byte) (rest []byte, err error) {
	a.unquoted = a.unquoted[:0]
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return text[i+1:], nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		a.unquoted = append(a.unquoted, text[i])
	}
	return nil, errBadArray
}
