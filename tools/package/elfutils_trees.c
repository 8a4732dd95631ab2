// elfutils 0.192, as in Debian 13, left these wrappers of tsearch() out of its static libraries. They are
// weak, so a library that has its own uses those.
#include <search.h>
#include <stddef.h>

#define WEAK __attribute__((weak))

// What follows the root in elfutils's own is a lock, and no two of our threads use one handle at once.
struct search_tree {
    void *root;
};

WEAK void eu_search_tree_init(struct search_tree *tree)
{
    tree->root = NULL;
}

WEAK void eu_search_tree_fini(struct search_tree *tree, void (*free_node)(void *))
{
    if (tree->root)
        tdestroy(tree->root, free_node);
    tree->root = NULL;
}

WEAK void *eu_tsearch(const void *key, struct search_tree *tree, int (*compare)(const void *, const void *))
{
    return tsearch(key, &tree->root, compare);
}

WEAK void *eu_tfind(const void *key, struct search_tree *tree, int (*compare)(const void *, const void *))
{
    return tfind(key, &tree->root, compare);
}

WEAK void *eu_tdelete(const void *key, struct search_tree *tree, int (*compare)(const void *, const void *))
{
    return tdelete(key, &tree->root, compare);
}
