// Times both classifiers on rows.csv. For each, prints the best seconds per row and the labels.
package main

import (
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"
)

func require[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	lines := require(csv.NewReader(require(os.Open("rows.csv"))).ReadAll())
	var inputs []Input
	var arrays [][]float64
	for _, row := range lines[1:] {
		cells, array := map[string]string{}, make([]float64, len(row))
		for i, text := range row {
			cells[lines[0][i]], array[i] = text, require(strconv.ParseFloat(text, 64))
		}
		inputs, arrays = append(inputs, require(ParseInput(cells))), append(arrays, array)
	}
	labels := make([]byte, len(inputs))
	runOurs := func() {
		for row := range inputs {
			labels[row] = '0' + byte(Predict(inputs[row]))
		}
	}
	runPeer := func() {
		for row, array := range arrays {
			scores, best := score(array), 0
			for i, value := range scores {
				if value > scores[best] {
					best = i
				}
			}
			labels[row] = '0' + byte(best)
		}
	}
	for _, runPass := range []func(){runOurs, runPeer} {
		best := time.Hour
		for range require(strconv.Atoi(os.Args[1])) {
			start := time.Now()
			runPass()
			best = min(best, time.Since(start))
		}
		fmt.Println(best.Seconds()/float64(len(labels)), string(labels))
	}
}
