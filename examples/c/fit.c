/* Fits a line by gradient descent, with a gradient that Tensure compiled ahead of time.
 *
 *   tensure build examples/least_squares.tsr -o libleast_squares.so
 *   cc examples/c/fit.c -I. -L. -lleast_squares -Wl,-rpath,"$PWD" -o fit && ./fit
 */

#include <stdio.h>

#include "libleast_squares.h"

enum { POINTS = 50, FEATURES = 2 };

int main(void) {
    float x[POINTS][FEATURES], y[POINTS], w[FEATURES] = {0, 0}, loss = 0, slope[FEATURES];
    for (int i = 0; i < POINTS; i++) {
        x[i][0] = (float)i / POINTS;
        x[i][1] = 1;
        y[i] = 3 * x[i][0] - 2;
    }

    tensure_error error;
    for (int step = 0; step < 1000; step++) {
        /* The sizes n, b and m, then the arguments, then the results. */
        if (least_squares_call(FEATURES, POINTS, FEATURES, w, x[0], y, &loss, slope, &error)) {
            fprintf(stderr, "%s: %s\n", error.code, error.message);
            return 1;
        }
        for (int k = 0; k < FEATURES; k++) w[k] -= 0.5f * slope[k];
    }
    printf("y = %.3f x %+.3f, with a mean squared error of %.6f\n", w[0], w[1], loss);

    /* Sizes that the program does not admit are refused before any array is touched. */
    if (least_squares_call(3, POINTS, FEATURES, w, x[0], y, &loss, slope, &error))
        printf("%s: %s\n", error.code, error.message);
    return 0;
}
