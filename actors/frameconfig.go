package actors

import (
	"fmt"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

var frameConfigType = Type{
	Name:     "DF_CONFIG_FROM_QUERY",
	Doc:      "Takes named values from a config frame or a map, and adds them to every row of the data frame.",
	Settings: func() Settings { return new(frameConfigSettings) },
}

type frameConfigSettings struct {
	OutputMapping    Value  `json:"outputMapping" required:"true" kind:"object" doc:"The columns to add, as {\"output column\": \"config key\"}."`
	ValueField       string `json:"valueField" required:"true" doc:"The field of a config row that holds its value."`
	ConfigFrameIndex *int   `json:"configFrameIndex" min:"0" doc:"The frame of the message that holds the config rows."`
	ConfigField      string `json:"configField" doc:"With configFrameIndex, the field of a config row that holds its key."`
	Map              string `json:"map" doc:"In place of configFrameIndex, the name of a map of config rows."`
	Conflicts
}

type frameConfig struct {
	*frameConfigSettings
	enriching
	slot    int
	outputs []string
	added   rawjson.NameSet
	keys    [][]byte
}

func (s *frameConfigSettings) Build(env *Env) Actor {
	a := &frameConfig{frameConfigSettings: s, slot: -1}
	a.overwrite = s.OnConflict == "overwrite"
	for output, key := range env.Fixed(s.OutputMapping).Members() {
		key.Expect(lookup.IsKey, "a config key")
		a.outputs, a.keys = append(a.outputs, output), append(a.keys, key.Raw)
		a.added.Add(output)
	}
	env.oneOf("configFrameIndex", "map")
	if s.Map != "" {
		a.slot = env.useMap(s.Map)
		needPlainKey(env, a.slot)
		env.useColumns(a.slot, "valueField", []string{s.ValueField})
	} else if s.ConfigFrameIndex != nil && s.ConfigField == "" {
		env.Problem("configField", `"configField" is required with configFrameIndex`)
	}
	return Actor{Process: a.process, keyColumns: []string{}, trusted: true}
}

func (a *frameConfig) process(j *Job, i int) error {
	message := &j.values[i]
	config, err := a.config(j, message)
	if err != nil {
		return err
	}
	apply := func(dst []byte, row *rawjson.Value) (out []byte, err error) {
		switch {
		case !row.IsObject():
			return append(dst, row.Data...), nil
		case !a.added.Meets(row):
			return rawjson.AppendMembers(dst, row, rawjson.Inside(config)), nil
		}
		out, _, err = a.merge(j, dst, row, config, nil)
		j.tally.spill(j.lookups)
		return out, err
	}
	if message.IsArray() {
		return emitData(j, i, func(dst []byte, frame *rawjson.Value) ([]byte, error) {
			return eachElement(j, dst, frame, func(dst []byte, r int) ([]byte, error) {
				j.element[0] = frame.Elem(r)
				return apply(dst, &j.element[0])
			})
		})
	}
	out, err := apply(j.out.Data, message)
	if err != nil {
		return err
	}
	return j.put(i, out, false)
}

// config returns the object of values to add.
func (a *frameConfig) config(j *Job, message *rawjson.Value) (config []byte, err error) {
	if a.slot >= 0 {
		if j.memo == nil {
			j.memo, err = a.read(j, j.Tables[a.slot], fmt.Sprintf("the map %q", a.Map))
		}
		return j.memo, err
	}
	table, err := frameTable(j, message, *a.ConfigFrameIndex, &keyPath{name: a.ConfigField})
	if err != nil {
		return nil, err
	}
	return a.read(j, table, fmt.Sprintf("frame %d", *a.ConfigFrameIndex))
}

func (a *frameConfig) read(j *Job, table *lookup.Table, where string) ([]byte, error) {
	results := make([]lookup.Result, len(a.keys))
	j.matcher.Match(table, lookup.Exact, a.keys, results)
	config := []byte{'{'}
	for k, found := range results {
		if found.Outcome != lookup.Hit {
			return nil, fmt.Errorf("%s has no config key %s", where, a.keys[k])
		}
		value := j.scanner.FindIn(found.Row.JSON, rawjson.Path{{Name: a.ValueField}})
		if value == nil {
			return nil, fmt.Errorf("in %s, the config row %s has no field %q", where, a.keys[k], a.ValueField)
		}
		if config = append(rawjson.AppendName(config, a.outputs[k]), value...); len(config) > j.MaxMessage {
			return nil, batch.TooLargeError{Limit: j.MaxMessage}
		}
	}
	return append(config, '}'), nil
}
