package actors

import (
	"errors"
	"fmt"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// isFrames reports whether a message is several frames, an array of arrays, rather than one frame or one row.
func isFrames(message *rawjson.Value) bool {
	for i := range message.Len() {
		if !rawjson.IsArray(message.At(i)) {
			return false
		}
	}
	return message.IsArray() && message.Len() > 0
}

// emitData emits the array message i with its data frame replaced by what change appends.
func emitData(j *Job, i int, change func(dst []byte, frame *rawjson.Value) ([]byte, error)) error {
	message := &j.values[i]
	frame, from := *message, 0
	if isFrames(message) {
		j.scanner.Reset()
		frame = j.scanner.Read(message.At(0))
		from = rawjson.Offset(message.Data, frame.Data)
	}
	out, err := change(append(j.out.Data, message.Data[:from]...), &frame)
	if err != nil {
		return err
	}
	return j.put(i, append(out, message.Data[from+len(frame.Data):]...), false)
}

// frameTable makes a table of one of a message's frames. Rows that lack the key can match nothing, and are left out.
func frameTable(j *Job, message *rawjson.Value, index int, key *keyPath) (*lookup.Table, error) {
	frames, frame := 1, message.Data
	if isFrames(message) {
		frames, frame = message.Len(), message.At(min(index, message.Len()-1))
	}
	if index >= frames || !message.IsArray() {
		return nil, fmt.Errorf("there is no frame %d: the message has %d (several frames are an array of arrays)", index, frames)
	}
	options, nested := lookup.Options{SkipMissingKey: true}, len(key.path) > 1
	if !nested {
		options.Keys.Fields = []string{key.column()}
	}
	builder := lookup.NewBuilder(options)
	part := builder.Part("", 0)
	j.scanner.Reset()
	rows := j.scanner.Read(frame)
	for r := range rows.Len() {
		row := rows.Elem(r)
		var err error
		if !nested {
			err = part.Add(&row, r)
		} else if raw := key.find(&row, &j.scanner); lookup.IsKey(raw) {
			err = part.Put(raw, &row, r)
		}
		if err != nil {
			return nil, fmt.Errorf("frame %d, row [%d]: %w", index, r, err)
		}
	}
	table, err := builder.BuildFrom(part)
	if twice, ok := errors.AsType[*lookup.DuplicateError](err); ok {
		return nil, fmt.Errorf("frame %d has two different rows under the key %q: %s and %s", index, twice.Key, twice.Rows[0], twice.Rows[1])
	}
	if err == nil && table.Len() == 0 && rows.Len() > 0 {
		return nil, fmt.Errorf("no row of frame %d has the field %q", index, key.name)
	}
	return table, err
}

// needPlainKey reports a problem if the map in slot has a composite key.
func needPlainKey(env *Env, slot int) {
	if slot >= 0 && env.needs[slot].keys.Parts() > 1 {
		env.Problem("map", "has a composite key, which this actor cannot give; use a lookup actor")
	}
}
