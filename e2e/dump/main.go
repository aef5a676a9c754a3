// Command dump prints a made-up running cluster, as an input for archscaler plan.
package main

import (
	"flag"
	"log"
	"os"

	"github.com/archscaler/archscaler/internal/testdump"
)

func main() {
	nodes := flag.Int("nodes", 48, "how many nodes, of 30 pods each")
	flag.Parse()
	if err := testdump.Write(os.Stdout, *nodes); err != nil {
		log.Fatal(err)
	}
}
