/* The gain moments G_kl by Cuba's Cuhre, or by four nested GSL rules, in the variables that Triskele uses for them.
 *
 *     collision_integral cuhre|gsl K L TOLERANCE [RULE]
 *
 * It prints the value and the CPU seconds. RULE is GSL's key, from 1 for 15 points to 6 for 61.
 */
#include <cuba.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int k_power, l_power, rule = GSL_INTEG_GAUSS61;
static double tolerance;

/* What depends on the outer variables is computed once for all inner ones, as far as each library allows. */
static double p1, p2, e1, e2, measure, drift, reach, k2;

static inline double power(double x, int n) {
    double result = 1;
    for (; n; n >>= 1, x *= x)
        if (n & 1) result *= x;
    return result;
}

static inline void set_momenta(void) {
    e1 = sqrt(p1 * p1 + 1), e2 = sqrt(p2 * p2 + 1);
    measure = power(p1, 2 + l_power) * p2 * p2 * exp(-e1 - e2) / (16 * power(M_PI, 4));
}

/* Returns Møller's velocity. */
static inline double set_cosine(double t) {
    double excess = (p1 - p2) * (p1 - p2) / (e1 * e2 + p1 * p2 + 1) + p1 * p2 * (1 - t);
    double momentum = sqrt((p1 - p2) * (p1 - p2) + 2 * p1 * p2 * (1 + t));
    k2 = excess / 2, drift = momentum / 2, reach = sqrt(k2 / (4 + 2 * excess)) * (e1 + e2);
    return sqrt(excess * (excess + 2)) / (e1 * e2);
}

static inline double over_z(double z, void *unused) {
    double along = drift + reach * z, square = along * along + k2 * (1 - z * z);
    return power(square, k_power / 2) * (k_power % 2 ? sqrt(square) : 1);
}

/* Cuhre works on the unit cube, with p = scale x/(1 − x). Scales of 4 and 8 do equally well, and 2 worse. */
static const double scale = 4;

static int on_cube(const int *dimensions, const double x[], const int *components, double f[], void *unused) {
    p1 = scale * x[0] / (1 - x[0]), p2 = scale * x[1] / (1 - x[1]);
    set_momenta();
    double velocity = set_cosine(2 * x[2] - 1), jacobian = 4 * power(scale / ((1 - x[0]) * (1 - x[1])), 2);
    f[0] = measure > 0 ? jacobian * measure * velocity * over_z(2 * x[3] - 1, NULL) : 0;
    return 0;
}

static double nested(int depth, double (*function)(double, void *), double start, double end) {
    static gsl_integration_workspace *spaces[4];
    gsl_function integrand = {function, NULL};
    double value, error;
    if (!spaces[depth]) spaces[depth] = gsl_integration_workspace_alloc(1000);
    gsl_integration_qag(&integrand, start, end, 0, tolerance, 1000, rule, spaces[depth], &value, &error);
    return value;
}

static double over_t(double t, void *unused) {
    double velocity = set_cosine(t);
    return velocity * nested(3, over_z, -1, 1);
}

static double over_p2(double x, void *unused) {
    p2 = (1 - x) / x;
    set_momenta();
    return measure > 0 ? measure * nested(2, over_t, -1, 1) / (x * x) : 0;
}

static double over_p1(double x, void *unused) {
    p1 = (1 - x) / x;
    return p1 < 700 ? nested(1, over_p2, 0, 1) / (x * x) : 0;
}

int main(int count, char **arguments) {
    if (count < 5) return 2;
    k_power = atoi(arguments[2]), l_power = atoi(arguments[3]), tolerance = atof(arguments[4]);
    double value, error, probability;
    clock_t start = clock();
    if (!strcmp(arguments[1], "cuhre")) {
        int regions, evaluations, failed, none = 0;
        cubacores(&none, &none);
        Cuhre(4, 1, on_cube, NULL, 1, tolerance, 0, 4, 0, 2000000000, 9, NULL, NULL, &regions, &evaluations, &failed,
              &value, &error, &probability);
    } else {
        if (count > 5) rule = atoi(arguments[5]);
        gsl_set_error_handler_off();
        value = nested(0, over_p1, 0, 1);
    }
    printf("%.17g %g\n", value, (double)(clock() - start) / CLOCKS_PER_SEC);
    return 0;
}
