/* Turns the status of the compiled function into what the header promises. */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct failure {
    tensure_status status;
    const char *code, *message, *file;
    int line, column, witnesses;
};

/* Each "{}" in the message stands for the next witness. */
static tensure_status report(const struct failure *failure, const int64_t *witness, tensure_error *error) {
    if (!error) return failure->status;
    *error = (tensure_error){failure->code, "", failure->file, failure->line, failure->column};
    char *end = error->message, *last = end + sizeof error->message - 1;
    int left = failure->witnesses;
    for (const char *text = failure->message; *text && end < last;) {
        if (left && !strncmp(text, "{}", 2)) {
            snprintf(end, (size_t)(last - end) + 1, "%" PRId64, *witness++);
            end += strlen(end), text += 2, left--;
        } else {
            *end++ = *text++;
        }
    }
    return failure->status;
}

/* Keeps a file of constants in the library's read-only data. */
#define CONSTANT(name)                                                                         \
    __asm__(".pushsection .rodata\n.balign 64\n" #name ":\n.incbin \"" #name "\"\n.popsection"); \
    HIDDEN extern const char name[]
