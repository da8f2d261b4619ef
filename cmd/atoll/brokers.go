package main

import "github.com/atoll/atoll/actors"

func brokers() []actors.Type { return nil }
