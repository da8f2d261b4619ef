package main

import (
	"slices"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/kafka"
	"github.com/atoll/atoll/actors/mqtt"
	"github.com/atoll/atoll/actors/nats"
)

func brokers() []actors.Type { return slices.Concat(kafka.Types(), nats.Types(), mqtt.Types()) }
