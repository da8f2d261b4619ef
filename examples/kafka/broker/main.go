// Command broker simulates Kafka on 127.0.0.1:9092, in memory, with the example's topics.
package main

import (
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	if _, err := kfake.NewCluster(kfake.Ports(9092), kfake.SeedTopics(3, "orders", "orders-enriched", "orders-dead")); err != nil {
		log.Fatal(err)
	}
	log.Print("listening on 127.0.0.1:9092")
	select {}
}
