# Predicts a label for each JSON line of stdin, which is what `verify --run` needs:
#     tree2code verify play.json --run "perl predict.pl ./Classifier.pm"
use v5.36;
use JSON::PP;

require(shift @ARGV);
my $json = JSON::PP->new->utf8->allow_nonref;
while (my $line = <STDIN>) {
    say $json->encode(Classifier::predict($json->decode($line)));
}
