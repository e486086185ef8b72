// Embed the rules in a Go program: go run .
package main

import (
	"fmt"
	"log"

	"app/play"
)

func main() {
	fmt.Println(play.Predict(play.Input{Outlook: play.OutlookSunny, Humidity: play.HumidityNormal}))

	input, err := play.ParseInput(map[string]string{"outlook": "rain", "humidity": "high", "wind": "windy"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(play.Predict(input))
}
