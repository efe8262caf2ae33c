/* What compiled code needs around it: memory, and a way out when there is none left.
 *
 * Each block is on the list of the call that made it. So a call that runs out of memory, or is
 * interrupted, can jump out of the compiled code and still leave nothing behind. */

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))

enum { ALIGNMENT = 64 };

struct block {
    struct block *previous, *next;
};

struct call {
    struct block blocks;
    int (*should_stop)(void);
    jmp_buf escape;
};

enum outcome { FINISHED, EXHAUSTED, STOPPED };

static _Thread_local struct call *current;

/* Hands the sizes and the pointers to the compiled function. */
static void enter(const int64_t *sizes, void *const *pointers);

HIDDEN void *_mlir_memref_to_llvm_aligned_alloc(size_t alignment, size_t size) {
    (void)alignment;
    struct block *block = size > SIZE_MAX / 2 ? NULL : malloc(size + sizeof *block + 2 * ALIGNMENT);
    if (!block) longjmp(current->escape, EXHAUSTED);
    *block = (struct block){&current->blocks, current->blocks.next};
    block->previous->next = block->next->previous = block;

    /* The word before the aligned memory leads back to its block. */
    char *start = (char *)(block + 1) + sizeof block;
    start += -(uintptr_t)start % ALIGNMENT;
    ((struct block **)start)[-1] = block;
    return start;
}

static void release(struct block *block) {
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
}

HIDDEN void _mlir_memref_to_llvm_free(void *start) {
    if (start) release(((struct block **)start)[-1]);
}

/* A `memref` of any rank. Its strides follow its sizes. */
struct memref {
    int64_t rank;
    struct {
        char *allocated, *aligned;
        int64_t offset, sizes[];
    } *layout;
};

static void copy_from_axis(int64_t axis, int64_t element, const struct memref *source, const char *from,
                           const struct memref *target, char *to) {
    if (axis == source->rank) {
        memcpy(to, from, (size_t)element);
        return;
    }
    int64_t down = source->layout->sizes[source->rank + axis] * element;
    int64_t across = target->layout->sizes[target->rank + axis] * element;
    for (int64_t i = 0; i < source->layout->sizes[axis]; i++)
        copy_from_axis(axis + 1, element, source, from + i * down, target, to + i * across);
}

/* MLIR calls this for a copy that it cannot see to be contiguous. */
HIDDEN void memrefCopy(int64_t element, const struct memref *source, const struct memref *target) {
    copy_from_axis(0, element, source, source->layout->aligned + source->layout->offset * element, target,
                   target->layout->aligned + target->layout->offset * element);
}

/* Only code that runs within Tensure calls this, from its loops. */
HIDDEN void tensure_poll(void) {
    if (current->should_stop()) longjmp(current->escape, STOPPED);
}

static enum outcome attempt(const int64_t *sizes, void *const *pointers) {
    switch (setjmp(current->escape)) {
    case EXHAUSTED:
        return EXHAUSTED;
    case STOPPED:
        return STOPPED;
    }
    enter(sizes, pointers);
    return FINISHED;
}

static enum outcome guarded(const int64_t *sizes, void *const *pointers, int (*should_stop)(void)) {
    struct call call, *outer = current;
    call.blocks = (struct block){&call.blocks, &call.blocks};
    call.should_stop = should_stop;
    current = &call;
    enum outcome outcome = attempt(sizes, pointers);
    while (call.blocks.next != &call.blocks) release(call.blocks.next);
    current = outer;
    return outcome;
}
