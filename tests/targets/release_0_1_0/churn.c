/*
 * A decision tree, written by tree2code. C99 or C++11; no heap, no library, no state.
 *
 * Predicts: y (8 leaves, depth 2, 33.5 training rows)
 * Call: churn_input input = CHURN_INPUT_INIT; set its members; churn_predict(&input).
 *
 * tree2code: model=617dbb11ca57d9a7 name=churn c-batch probabilities rule-id
 * To change the rules, retrain and emit again: edits here are overwritten.
 */
#include "churn.h"

#include <stdlib.h>
#include <string.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "A missing number is NAN: compile this file with -fno-finite-math-only"
#endif

churn_class churn_predict(const churn_input *input)
{
    switch (input->plan) {
    case CHURN_PLAN_BASIC:
        if (input->spend <= 600.0) {
            return CHURN_CLASS_DROP; /* 2 rows */
        } else {
            return CHURN_CLASS_KEEP; /* 5 rows */
        }
    case CHURN_PLAN_GOLD:
        switch (input->late) {
        case CHURN_LATE_N:
            return CHURN_CLASS_KEEP; /* 6 rows */
        case CHURN_LATE_Y:
            return CHURN_CLASS_CALL; /* 3.5 rows */
        default:
            return CHURN_CLASS_REVIEW; /* not seen here in training */
        }
    case CHURN_PLAN_TRIAL:
        switch (input->tier) {
        case 1:
        case 2:
        case 3:
            return CHURN_CLASS_DROP; /* 16 rows */
        case 7:
            return CHURN_CLASS_CALL; /* 1 row */
        default:
            return CHURN_CLASS_REVIEW; /* not seen here in training */
        }
    default:
        return CHURN_CLASS_REVIEW; /* not seen here in training */
    }
}

int32_t churn_rule_id(const churn_input *input)
{
    switch (input->plan) {
    case CHURN_PLAN_BASIC:
        if (input->spend <= 600.0) {
            return 4; /* 2 rows */
        } else {
            return 5; /* 5 rows */
        }
    case CHURN_PLAN_GOLD:
        switch (input->late) {
        case CHURN_LATE_N:
            return 6; /* 6 rows */
        case CHURN_LATE_Y:
            return 7; /* 3.5 rows */
        default:
            return 2; /* not seen here in training */
        }
    case CHURN_PLAN_TRIAL:
        switch (input->tier) {
        case 1:
            return 8; /* 4 rows */
        case 2:
            return 9; /* 4 rows */
        case 3:
            return 10; /* 8 rows */
        case 7:
            return 11; /* 1 row */
        default:
            return 3; /* not seen here in training */
        }
    default:
        return 0; /* not seen here in training */
    }
}

void churn_predict_proba(const churn_input *input, double shares[CHURN_N_CLASSES])
{
    for (int i = 0; i < CHURN_N_CLASSES; i++) {
        shares[i] = 0.0;
    }
    switch (input->plan) {
    case CHURN_PLAN_BASIC:
        if (input->spend <= 600.0) {
            shares[1] = 1.0; return; /* 2 rows */
        } else {
            shares[2] = 1.0; return; /* 5 rows */
        }
    case CHURN_PLAN_GOLD:
        switch (input->late) {
        case CHURN_LATE_N:
            shares[2] = 1.0; return; /* 6 rows */
        case CHURN_LATE_Y:
            shares[0] = 1.0; return; /* 3.5 rows */
        default:
            shares[3] = 1.0; return; /* not seen here in training */
        }
    case CHURN_PLAN_TRIAL:
        switch (input->tier) {
        case 1:
        case 2:
        case 3:
            shares[1] = 1.0; return; /* 16 rows */
        case 7:
            shares[0] = 1.0; return; /* 1 row */
        default:
            shares[3] = 1.0; return; /* not seen here in training */
        }
    default:
        shares[3] = 1.0; return; /* not seen here in training */
    }
}

/* The same tree as a table. The root is node 4; those before it are the classes, and lead to themselves. */
typedef struct {
    double cut;
    uint16_t place;
    uint16_t next[3]; /* for a missing value, one up to the cut, and one above it */
} churn_node;

static const churn_node churn_nodes[] = {
    {0.0, 0, {0, 0, 0}},
    {0.0, 0, {1, 1, 1}},
    {0.0, 0, {2, 2, 2}},
    {0.0, 0, {3, 3, 3}},
    {1.0, 0, {8, 8, 9}},
    {600.0, 1, {2, 1, 2}},
    {0.0, 3, {11, 11, 12}},
    {3.0, 2, {13, 13, 14}},
    {0.0, 0, {3, 3, 5}},
    {2.0, 0, {6, 6, 10}},
    {3.0, 0, {7, 7, 3}},
    {-1.0, 3, {3, 3, 2}},
    {1.0, 3, {0, 0, 3}},
    {0.0, 2, {3, 3, 1}},
    {6.0, 2, {3, 3, 15}},
    {7.0, 2, {0, 0, 3}},
};

static inline void churn_gather(const churn_input *input, double *values)
{
    values[0] = (double)input->plan;
    values[1] = (double)input->spend;
    values[2] = (double)input->tier;
    values[3] = (double)input->late;
}

static inline size_t churn_step(size_t at, const double *values)
{
    const churn_node *node = &churn_nodes[at];
    const double value = values[node->place];
    return node->next[(value <= node->cut) + 2 * (value > node->cut)];
}

/* Rows go down side by side, with no branch on a value, so the processor overlaps their steps. */
void churn_predict_many(const churn_input *inputs, size_t count, churn_class *classes)
{
    enum { root = 4, lanes = 10 };
    static const churn_class labels[] = {
        CHURN_CLASS_CALL,
        CHURN_CLASS_DROP,
        CHURN_CLASS_KEEP,
        CHURN_CLASS_REVIEW,
    };
    double values[lanes][4];
    for (; count >= lanes; count -= lanes, inputs += lanes, classes += lanes) {
        size_t at[lanes] = {root, root, root, root, root, root, root, root, root, root};
        for (size_t lane = 0; lane < lanes; lane++) {
            churn_gather(&inputs[lane], values[lane]);
        }
        do {
            at[0] = churn_step(at[0], values[0]);
            at[1] = churn_step(at[1], values[1]);
            at[2] = churn_step(at[2], values[2]);
            at[3] = churn_step(at[3], values[3]);
            at[4] = churn_step(at[4], values[4]);
            at[5] = churn_step(at[5], values[5]);
            at[6] = churn_step(at[6], values[6]);
            at[7] = churn_step(at[7], values[7]);
            at[8] = churn_step(at[8], values[8]);
            at[9] = churn_step(at[9], values[9]);
        } while ((at[0] >= root) | (at[1] >= root) | (at[2] >= root) | (at[3] >= root) |
                 (at[4] >= root) | (at[5] >= root) | (at[6] >= root) | (at[7] >= root) |
                 (at[8] >= root) | (at[9] >= root));
        classes[0] = labels[at[0]];
        classes[1] = labels[at[1]];
        classes[2] = labels[at[2]];
        classes[3] = labels[at[3]];
        classes[4] = labels[at[4]];
        classes[5] = labels[at[5]];
        classes[6] = labels[at[6]];
        classes[7] = labels[at[7]];
        classes[8] = labels[at[8]];
        classes[9] = labels[at[9]];
    }
    for (size_t row = 0; row < count; row++) {
        size_t at = root;
        churn_gather(&inputs[row], values[0]);
        while (at >= root) {
            at = churn_step(at, values[0]);
        }
        classes[row] = labels[at];
    }
}

const char *churn_label(churn_class value)
{
    switch (value) {
    case CHURN_CLASS_CALL: return "call";
    case CHURN_CLASS_DROP: return "drop";
    case CHURN_CLASS_KEEP: return "keep";
    case CHURN_CLASS_REVIEW: return "review";
    default: return "";
    }
}

/* Skips the padding before the text, and returns its length without the padding after it. */
static size_t churn_trim(const char **text, const char *const *padding)
{
    size_t length = *text ? strlen(*text) : 0;
    const char *const *pad = padding;
    while (*pad) {
        const size_t size = strlen(*pad);
        const int leads = length >= size && memcmp(*text, *pad, size) == 0;
        if (leads || (length >= size && memcmp(*text + length - size, *pad, size) == 0)) {
            *text += leads ? size : 0;
            length -= size;
            pad = padding;
        } else {
            pad++;
        }
    }
    return length;
}

typedef struct {
    const char *text;
    int value;
} churn_entry;

/* Binary search of sorted entries. Text that is in none of them gives `unseen`. */
static int churn_find(const char *text, size_t length, const churn_entry *entries, size_t count, int unseen)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        const int order = length ? strncmp(text, entries[middle].text, length) : 0;
        if (order == 0 && entries[middle].text[length] == '\0') {
            return entries[middle].value;
        } else if (order > 0) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return unseen;
}

/* Any spelling of a flag, in any letter case: 1 or 0, then -1 for missing and -2 for unseen. */
static int churn_flag(const char *text, size_t length)
{
    static const churn_entry entries[] = {
        {"", -1},
        {"0", 0}, {"0.0", 0}, {"1", 1}, {"1.0", 1}, {"f", 0}, {"false", 0},
        {"n", 0}, {"no", 0}, {"t", 1}, {"true", 1}, {"y", 1}, {"yes", 1},
    };
    char lower[5] = {0};
    if (length > sizeof lower) {
        return -2;
    }
    for (size_t i = 0; i < length; i++) {
        lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    }
    return churn_find(lower, length, entries, 13, -2);
}

/* Reads a number without the characters in `drop`. Text that is no number is missing. */
static double churn_number(const char *text, const char *drop, char decimal)
{
    /* strtod wants the decimal mark of the program's locale, so try both. */
    for (const char *mark = ".,"; text && *mark; mark++) {
        char digits[80];
        char *end;
        size_t length = 0;
        for (const char *c = text; *c; c++) {
            if (length + 1 == sizeof digits) {
                return (double)NAN;
            } else if (!strchr(drop, *c)) {
                digits[length++] = *c == decimal || *c == '.' ? *mark : *c;
            }
        }
        digits[length] = '\0';
        const double value = strtod(digits, &end);
        if (end != digits && end[strspn(end, " \t\r\n")] == '\0' && !strpbrk(digits, "xX")) {
            return value;
        }
    }
    return (double)NAN;
}

churn_plan churn_parse_plan(const char *text)
{
    static const churn_entry entries[] = {
        {"", CHURN_PLAN_MISSING},
        {"basic", CHURN_PLAN_BASIC},
        {"gold", CHURN_PLAN_GOLD},
        {"trial", CHURN_PLAN_TRIAL},
    };
    static const char *const padding[] = {" ", NULL};
    const size_t length = churn_trim(&text, padding);
    return churn_find(text, length, entries, 4, CHURN_PLAN_UNSEEN);
}

double churn_parse_spend(const char *text)
{
    return churn_number(text, ".", ',');
}

churn_tier churn_parse_tier(const char *text)
{
    const double value = churn_number(text, "", '.');
    if (isnan(value)) {
        return CHURN_TIER_MISSING;
    }
    if (value > -2147483646.0 && value < 2147483646.0 && value == (double)(churn_tier)value) {
        return (churn_tier)value;
    }
    return CHURN_TIER_UNSEEN;
}

churn_late churn_parse_late(const char *text)
{
    const size_t length = text ? strlen(text) : 0;
    return churn_flag(text, length);
}
