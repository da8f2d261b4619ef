// Package spec declares the parts of a spec other than actors' params. The
// parser, the JSON Schema and the reference all come from these structs.
package spec

import (
	"time"

	"github.com/atoll/atoll/internal/settings"
)

// Document is a whole spec.
type Document struct {
	Schema      string          `json:"$schema" literal:"true" doc:"Where editors find the JSON Schema; Atoll ignores it."`
	Name        string          `json:"name" literal:"true" doc:"A name for the spec."`
	Description string          `json:"description" literal:"true" doc:"What the spec is for."`
	Maps        []settings.Node `json:"maps" doc:"The named maps."`
	Pipelines   []settings.Node `json:"pipelines" doc:"The named pipelines that fill dynamic maps."`
	Graph
}

// Graph is actors and the links between them.
type Graph struct {
	Actors []settings.Node `json:"actors" doc:"The actors. Without links, they form a chain in this order."`
	Links  []settings.Node `json:"links" doc:"The links between the actors. They may fan out and in, but not form a cycle."`
}

// Actor is one actor.
type Actor struct {
	Name        string        `json:"name" literal:"true" doc:"Unique among the actors; by default the type, numbered if that is taken."`
	Description string        `json:"description" literal:"true" doc:"What the actor is for."`
	Type        string        `json:"type" required:"true" literal:"true" doc:"The kind of actor."`
	Params      settings.Node `json:"params" alias:"config,parameters" kind:"object" doc:"The settings of that kind."`
}

// Link sends what one actor emits to another.
type Link struct {
	From string `json:"from" required:"true" literal:"true" doc:"Name of the actor that emits."`
	To   string `json:"to" required:"true" literal:"true" doc:"Name of the actor that receives."`
}

// Pipeline is a named graph that fills maps.
type Pipeline struct {
	Name        string        `json:"name" required:"true" literal:"true" doc:"Unique among the pipelines."`
	Description string        `json:"description" literal:"true" doc:"What the pipeline is for."`
	Parameters  settings.Node `json:"parameters" kind:"object" doc:"The default of each parameter; null makes one required."`
	Graph
}

// Map is a named map.
type Map struct {
	Name         string         `json:"name" required:"true" literal:"true" doc:"Unique among the maps; letters, digits, _ and -."`
	Description  string         `json:"description" literal:"true" doc:"Shown in listings."`
	Group        string         `json:"group" literal:"true" doc:"The heading under which the map is listed."`
	Tags         []string       `json:"tags" literal:"true" doc:"Labels to filter listings by."`
	SourceType   string         `json:"sourceType" required:"true" enum:"static,dynamic" doc:"Whether the rows are in definition, or come from a pipeline."`
	PrimaryKey   settings.Names `json:"primaryKey" required:"true" doc:"The field that holds a row's key, or a list of up to 8 for a composite key."`
	KeyType      string         `json:"keyType" enum:"text,cidr" default:"text" doc:"With cidr, the key (or the last part of a composite one) is an IPv4 or IPv6 network."`
	IgnoreCase   bool           `json:"ignoreCase" doc:"Compare keys under Unicode case folding."`
	OnDuplicate  string         `json:"onDuplicate" enum:"error,first,last" default:"error" doc:"What two different rows under one key lead to. Identical rows count as one."`
	OnMissingKey string         `json:"onMissingKey" enum:"error,skip" default:"error" doc:"What a row leads to whose key is absent, null or empty."`
	Definition   settings.Node  `json:"definition" kind:"list" doc:"For a static map, its rows."`
	Pipeline     settings.Node  `json:"pipeline" kind:"text,list" doc:"For a dynamic map, what fills it: a named pipeline, or actors given here."`
	Parameters   settings.Node  `json:"parameters" kind:"object" doc:"Values for the pipeline's parameters."`
	Expiration   time.Duration  `json:"expiration" default:"0" doc:"How long values stay valid after a load ends; 0 loads once."`
	Refresh      string         `json:"refresh" enum:"wait,background" default:"wait" doc:"Whether messages wait while expired values are replaced, or go on with the old ones."`
	Watch        bool           `json:"watch" doc:"Load again when a file that the pipeline reads changes."`
	Preload      bool           `json:"preload" doc:"Load at the start, not on first access."`
	Timeout      time.Duration  `json:"timeout" default:"5m" doc:"The limit on one load; 0 is none."`
	MaxStale     time.Duration  `json:"maxStale" doc:"The age up to which old values are served while refreshes fail. Unset or 0, there is no limit."`
	MinRows      *int           `json:"minRows" min:"0" doc:"The fewest rows to accept from a load. Without it, a map that has rows refuses an empty refresh."`
	MaxBytes     settings.Size  `json:"maxBytes" default:"4GiB" min:"1" doc:"The most memory that a table may take."`
}
