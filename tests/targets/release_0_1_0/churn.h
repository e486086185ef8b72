/*
 * A decision tree, written by tree2code. C99 or C++11; no heap, no library, no state.
 *
 * Predicts: y (8 leaves, depth 2, 33.5 training rows)
 * Call: churn_input input = CHURN_INPUT_INIT; set its members; churn_predict(&input).
 *
 * tree2code: model=617dbb11ca57d9a7 name=churn c-batch probabilities rule-id
 * To change the rules, retrain and emit again: edits here are overwritten.
 */
#ifndef CHURN_H
#define CHURN_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* y */
typedef int churn_class;
enum {
    CHURN_CLASS_CALL = 0,
    CHURN_CLASS_DROP = 1,
    CHURN_CLASS_KEEP = 2,
    CHURN_CLASS_REVIEW = 3
};

/* plan */
typedef int churn_plan;
enum {
    CHURN_PLAN_UNSEEN = -1,
    CHURN_PLAN_MISSING = 0,
    CHURN_PLAN_BASIC = 1,
    CHURN_PLAN_GOLD = 2,
    CHURN_PLAN_TRIAL = 3
};

/* tier: a category is its own value */
typedef int32_t churn_tier;
#define CHURN_TIER_MISSING (-2147483647)
#define CHURN_TIER_UNSEEN (-2147483646)

/* late */
typedef int churn_late;
enum {
    CHURN_LATE_UNSEEN = -2,
    CHURN_LATE_MISSING = -1,
    CHURN_LATE_N = 0,
    CHURN_LATE_Y = 1
};

typedef struct {
    churn_plan plan;
    double spend;
    churn_tier tier;
    churn_late late;
} churn_input;

/* Sets every member to missing. A missing number is NAN. */
#define CHURN_INPUT_INIT { \
    CHURN_PLAN_MISSING, \
    NAN, \
    CHURN_TIER_MISSING, \
    CHURN_LATE_MISSING \
}

churn_class churn_predict(const churn_input *input);

/* The same for many inputs, faster than a loop. `classes` receives `count` answers. */
void churn_predict_many(const churn_input *inputs, size_t count, churn_class *classes);

/* The number of the rule that answers, as `tree2code show` lists it. */
int32_t churn_rule_id(const churn_input *input);

/* Each class's share of the training rows at the leaf that answers, in the order of CHURN_CLASSES. */
#define CHURN_N_CLASSES 4
#define CHURN_CLASSES { \
    CHURN_CLASS_CALL, \
    CHURN_CLASS_DROP, \
    CHURN_CLASS_KEEP, \
    CHURN_CLASS_REVIEW \
}
void churn_predict_proba(const churn_input *input, double shares[CHURN_N_CLASSES]);

/* The label as UTF-8 text; "" for a value that is no class. */
const char *churn_label(churn_class value);

/* A member's value from UTF-8 text, read as the training table was. NULL and "" are missing. */
churn_plan churn_parse_plan(const char *text);
double churn_parse_spend(const char *text);
churn_tier churn_parse_tier(const char *text);
churn_late churn_parse_late(const char *text);

#ifdef __cplusplus
}
#endif

#endif /* CHURN_H */
