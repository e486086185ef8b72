# A decision tree that predicts play (5 leaves, depth 2, 14 training rows).
# Call predict(\%row), where the row holds a value, its text or undef for each column.
# tree2code: model=821b78e5934b6e51
package Classifier;

use v5.36;
use utf8;
use JSON::PP ();
use List::Util qw(any none);

my %MISSING_MARKERS = map { $_ => 1 } ("", "?", "-", "na", "n/a", "nan", "null", "#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!");
my %FEATURES = (
    "outlook" => {
        trim => "",
        ignore_case => 1,
        spellings => { "overcast" => "overcast", "rain" => "rain", "sunny" => "sunny" },
    },
    "temperature" => {
        trim => "",
        ignore_case => 1,
        spellings => { "cool" => "cool", "hot" => "hot", "mild" => "mild" },
    },
    "humidity" => {
        trim => "",
        ignore_case => 1,
        spellings => { "high" => "high", "normal" => "normal" },
    },
    "wind" => {
        trim => "",
        ignore_case => 1,
        spellings => { "calm" => "calm", "windy" => "windy" },
    },
);

sub predict ($row) {
    my $x_outlook = read_category($row, "outlook");
    if (defined $x_outlook && any { $_ eq $x_outlook } ("rain")) {
        my $x_wind = read_category($row, "wind");
        if (defined $x_wind && any { $_ eq $x_wind } ("windy")) {
            return "no"; # 2 rows
        } else {
            return "yes"; # 3 rows
        }
    } elsif (defined $x_outlook && any { $_ eq $x_outlook } ("sunny")) {
        my $x_humidity = read_category($row, "humidity");
        if (defined $x_humidity && any { $_ eq $x_humidity } ("normal")) {
            return "yes"; # 2 rows
        } else {
            return "no"; # 3 rows
        }
    } else {
        return "yes"; # 4 rows
    }
}

# Each reader returns undef for a missing value.

sub read_cell ($row, $name) {
    exists $row->{$name} or die "column '$name' is absent\n";
    return $row->{$name} // "";
}

sub is_missing ($text) {
    return $MISSING_MARKERS{ lc $text =~ s/\A\s+|\s+\z//gr };
}

sub read_category ($row, $name) {
    my ($text, $feature) = (read_cell($row, $name), $FEATURES{$name});
    my $padding = quotemeta $feature->{trim};
    $text =~ s/\A[$padding]+|[$padding]+\z//g if length $padding;
    $text =~ tr/A-Z/a-z/ if $feature->{ignore_case};
    return length $text ? $feature->{spellings}{$text} // $text : undef;
}

sub read_number ($row, $name) {
    no warnings "experimental::builtin";
    my ($value, $feature) = (read_cell($row, $name), $FEATURES{$name});
    if (!builtin::created_as_number($value)) {
        return undef if is_missing($value);
        $value =~ s/\Q$_\E//g for split //, $feature->{drop};
        $value =~ s/\Q$feature->{decimal}\E/./g;
        $value =~ /\A\s*[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)\s*\z/aai
            or die "column '$name' needs a number, not '$row->{$name}'\n";
    }
    $value = unpack "d", pack "d", $value;  # the tree compares doubles, and never 64-bit integers
    return $value == $value ? $value : undef;
}

sub read_date ($row, $name) {
    my $text = read_cell($row, $name);
    return undef if is_missing($text);
    $text =~ /\A\s*([0-9]{4}-[0-9]{2}-[0-9]{2})([T ]|\s*\z)/
        or die "column '$name' needs a date, not '$text'\n";
    return $1;
}

1;
