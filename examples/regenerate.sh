#!/bin/sh
# Writes every generated file in this directory again.
set -eu
cd "$(dirname "$0")"

tree2code train weather.csv -o weather/play.json -o weather/play.py -o weather/play.c -o weather/play.sql
tree2code emit weather/play.json -o weather/play_view.sql --table days --view play_days
tree2code emit weather/play.json -o perl/Classifier.pm --template perl/Classifier.pm.j2
tree2code emit weather/play.json --no-verify -o languages/typescript/play.ts \
    -o languages/javascript/play.mjs -o languages/java/Play.java -o languages/go/play/play.go \
    -o languages/rust/play.rs -o languages/csharp/Play.cs

# C names are ASCII, so the Chinese columns get English ones there.
tree2code train outing.csv -o outing/outing.json -o outing/outing.py -o outing/outing.sql
tree2code emit outing/outing.json -o outing/outing.h \
    --rename 天气=weather --rename 是否闷热=muggy --rename 风速=wind

tree2code compile shipping/rules.xlsx -o shipping/shipping.json -o shipping/shipping.py -o shipping/shipping.h
tree2code emit shipping/shipping.json -o shipping/shipping.sql --table parcels --view quotes
