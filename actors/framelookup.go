package actors

import (
	"fmt"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

var frameLookupType = Type{
	Name:     "DF_LOOKUP",
	Doc:      "Adds a table's columns to each row of the data frame. A miss changes nothing.",
	Settings: func() Settings { return new(frameLookupSettings) },
}

type frameLookupSettings struct {
	LookupField      string   `json:"lookupField" required:"true" doc:"Path of the key in each row."`
	OutputFields     []string `json:"outputFields" doc:"The columns to add; all if not given."`
	LookupData       Value    `json:"lookupData" kind:"object" doc:"The table, as {key: row}."`
	LookupFrameIndex *int     `json:"lookupFrameIndex" min:"0" doc:"In place of lookupData, the frame of the message whose rows are the table, keyed by lookupField."`
	Map              string   `json:"map" doc:"In place of lookupData, the name of a map."`
	Conflicts
}

type frameLookup struct {
	matching
	enriching
	slot  int
	frame *int
}

func (s *frameLookupSettings) Build(env *Env) Actor {
	a := &frameLookup{matching: matching{keys: []keyPath{newKeyPath(s.LookupField)}}, slot: -1, frame: s.LookupFrameIndex}
	a.overwrite = s.OnConflict == "overwrite"
	for _, column := range s.OutputFields {
		a.take(column, column)
	}
	env.oneOf("lookupData", "lookupFrameIndex", "map")
	if s.LookupData.Present() {
		a.slot = env.useTable(s.LookupData, lookup.Keys{}, "but a row must be an object")
	} else if s.Map != "" {
		a.slot = env.useMap(s.Map)
	}
	needPlainKey(env, a.slot)
	env.useColumns(a.slot, "outputFields", a.columns)
	return Actor{Process: a.process, keyColumns: []string{a.keys[0].column()}, trusted: true}
}

func (a *frameLookup) process(j *Job, i int) error {
	message := &j.values[i]
	table, err := a.table(j, message)
	if err != nil {
		return err
	}
	if j.plan == nil || a.frame != nil { // then each message brings its own table
		j.plan = a.planFor(table, a.keys)
	}
	apply := func(dst []byte, row *rawjson.Value, found *match) ([]byte, error) {
		if found.Outcome != lookup.Hit {
			return append(dst, row.Data...), nil
		}
		dst, _, err := a.addRow(j, dst, row, table, found)
		return dst, err
	}
	if message.IsArray() {
		return emitData(j, i, func(dst []byte, frame *rawjson.Value) ([]byte, error) {
			return a.elements(j, dst, table, frame, apply)
		})
	}
	out, err := apply(j.out.Data, message, a.message(j, table, i))
	if err != nil {
		return err
	}
	return j.put(i, out, false)
}

func (a *frameLookup) table(j *Job, message *rawjson.Value) (*lookup.Table, error) {
	if a.frame == nil {
		return j.Tables[a.slot], nil
	}
	table, err := frameTable(j, message, *a.frame, &a.keys[0])
	if err != nil {
		return nil, err
	}
	if err := checkColumns(table, a.columns); err != nil {
		return nil, fmt.Errorf("frame %d: %w", *a.frame, err)
	}
	return table, nil
}
