/* Times one classifier. Usage: driver ROWS_FILE ROW_BYTES COUNT PREDICTIONS_FILE
   The classifier is compiled separately from this file, so no call to it can be optimized away. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PASS_COUNT = 300 };

#ifdef BULK
void classify_many(const void *rows, size_t count, int *predictions);
#else
int classify(const void *row);
#endif

static double get_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    size_t row_bytes = strtoul(argv[2], NULL, 10), count = strtoul(argv[3], NULL, 10);
    char *rows = calloc(count, row_bytes);
    int *predictions = calloc(count, sizeof *predictions);
    FILE *in = fopen(argv[1], "rb"), *out = fopen(argv[4], "wb");
    if (!rows || !predictions || !in || !out || fread(rows, row_bytes, count, in) != count) return 2;

    double min_seconds = 1e9;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        double start = get_seconds();
#ifdef BULK
        classify_many(rows, count, predictions);
#else
        for (size_t i = 0; i < count; i++) predictions[i] = classify(rows + i * row_bytes);
#endif
        double seconds = get_seconds() - start;
        if (seconds < min_seconds) min_seconds = seconds;
    }
    printf("%.6e\n", min_seconds / (double)count);
    return fwrite(predictions, sizeof *predictions, count, out) != count || fclose(out) != 0;
}
