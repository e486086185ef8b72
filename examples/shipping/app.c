/* Embed the rules of rules.xlsx in a C program: cc app.c -o app && ./app */
#include <stdio.h>

#include "shipping.h"

static void print_quote(const char *country, double kg, shipping_express express)
{
    shipping_input parcel = SHIPPING_INPUT_INIT;
    shipping_outputs quote;

    parcel.country = shipping_parse_country(country);
    parcel.kg = kg;
    parcel.express = express;
    quote = shipping_predict(&parcel);
    if (quote.carrier == SHIPPING_CARRIER_NO_MATCH) {
        puts("no match");
    } else {
        printf("%s %.2f\n", shipping_label_carrier(quote.carrier), quote.fee);
    }
}

int main(void)
{
    print_quote("DE", 2, SHIPPING_EXPRESS_NO);
    print_quote("JP", 5, SHIPPING_EXPRESS_YES);
    print_quote("DE", NAN, SHIPPING_EXPRESS_NO);
    return 0;
}
