package lookup

import (
	"bytes"
	"net/netip"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/cases"

	"github.com/atoll/atoll/internal/rawjson"
)

// MaxKeyParts is the most fields that a composite key may have.
const MaxKeyParts = 8

// Keys says how a table's keys are formed and compared.
type Keys struct {
	// Fields are the fields of a row that hold its key. With none, keys are given beside the rows.
	Fields []string
	// IgnoreCase compares keys under Unicode case folding.
	IgnoreCase bool
	// CIDR makes the key, or the last part of a composite one, an IP network.
	CIDR bool
}

// Parts is the number of values that make one key.
func (k *Keys) Parts() int { return max(len(k.Fields), 1) }

// verbatim reports whether a key's text is already its form in the index.
func (k *Keys) verbatim() bool { return len(k.Fields) < 2 && !k.IgnoreCase && !k.CIDR }

// appendPart appends the index form of one part of a key. It fails for a network that does not parse.
//
// A NUL ends each part but the last, so that parts never run together and keys
// sort part by part. A NUL inside such a part becomes a byte that UTF-8 lacks.
func (k *Keys) appendPart(dst, text []byte, part int) ([]byte, bool) {
	last, start := part == k.Parts()-1, len(dst)
	switch {
	case k.CIDR && last:
		return appendNetwork(dst, text)
	case k.IgnoreCase:
		dst = appendFolded(dst, text)
	default:
		dst = append(dst, text...)
	}
	if last {
		return dst, true
	}
	for i := start; i < len(dst); i++ {
		if dst[i] == 0 {
			dst[i] = 0xFF
		}
	}
	return append(dst, 0), true
}

var fold = cases.Fold() // stateless, so safe to share

func appendFolded(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return append(dst[:start+i], fold.Bytes(text[i:])...)
		}
		if c-'A' < 26 {
			dst[start+i] = c | 0x20
		}
	}
	return dst
}

// appendNetwork appends a family byte and a byte for each bit of the network,
// which turns "the narrowest network that holds it" into a prefix match.
func appendNetwork(dst, text []byte) ([]byte, bool) {
	network, err := parseNetwork(text)
	if err != nil {
		return dst, false
	}
	addr, bits := network.Addr(), network.Bits()
	if addr.Is4In6() && bits >= 96 {
		addr, bits = addr.Unmap(), bits-96
	}
	all := addr.As16()
	octets := all[16-addr.BitLen()/8:]
	dst = append(dst, byte(len(octets)))
	end := len(dst) + bits
	for _, c := range octets[:(bits+7)/8] {
		dst = append(dst, c>>7, c>>6&1, c>>5&1, c>>4&1, c>>3&1, c>>2&1, c>>1&1, c&1)
	}
	return dst[:end], true
}

func parseNetwork(text []byte) (netip.Prefix, error) {
	if bytes.IndexByte(text, '%') >= 0 {
		text = bytes.Clone(text) // netip interns a zone
	}
	s := unsafe.String(unsafe.SliceData(text), len(text)) // saves an allocation per lookup; nothing keeps s
	if bytes.IndexByte(text, '/') >= 0 {
		return netip.ParsePrefix(s)
	}
	addr, err := netip.ParseAddr(s)
	return netip.PrefixFrom(addr, addr.BitLen()), err
}

// IsKey reports whether a JSON value can be a key: a string, a number or a boolean.
func IsKey(raw []byte) bool {
	return !rawjson.IsNull(raw) && !rawjson.IsObject(raw) && !rawjson.IsArray(raw)
}

// plainText is the text of a JSON value as a table's key. It fails for a number whose plain form is huge.
func plainText(raw []byte) ([]byte, bool) {
	if hasOtherForm(raw) {
		return rawjson.AppendPlain(nil, raw)
	}
	return rawjson.Text(raw), true
}

func hasOtherForm(raw []byte) bool { return rawjson.IsNumber(raw) && !rawjson.IsPlain(raw) }

// AppendText appends a key as users write it: its text, or for a composite key the JSON array of its parts.
func AppendText(dst []byte, parts [][]byte) []byte {
	if len(parts) == 1 {
		return append(dst, rawjson.Text(parts[0])...)
	}
	dst = append(dst, '[')
	for _, part := range parts {
		dst = rawjson.AppendString(rawjson.Separate(dst), rawjson.Text(part))
	}
	return append(dst, ']')
}

// AppendParts appends the parts of the key that one JSON value stands for.
// A composite key is an array, or a string that holds one; from any other value its parts are nil.
func (k *Keys) AppendParts(parts [][]byte, raw []byte, s *rawjson.Scanner) [][]byte {
	if k.Parts() == 1 {
		return append(parts, raw)
	}
	var list rawjson.Value
	text := rawjson.Text(raw)
	whole := rawjson.IsArray(text) && s.Scan(&list, text) == nil && list.Len() == k.Parts()
	for i := range k.Parts() {
		if whole {
			parts = append(parts, list.At(i))
		} else {
			parts = append(parts, nil)
		}
	}
	return parts
}

// textOf returns the key of a stored row, spelled as the row spells it.
func (k *Keys) textOf(r record, s *rawjson.Scanner) string {
	if k.verbatim() || len(k.Fields) == 0 {
		return string(r.key())
	}
	s.Reset()
	row := s.Read(r.row().JSON)
	parts := make([][]byte, len(k.Fields))
	for i, field := range k.Fields {
		text, _ := plainText(row.Get(field))
		parts[i] = rawjson.AppendString(nil, text)
	}
	return string(AppendText(nil, parts))
}
