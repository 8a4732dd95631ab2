// The JSON form of each record, as data. The writer and the reader both follow it, so they cannot disagree.
#pragma once

#include "model/record.h"

enum shape_kind {
    SHAPE_INTEGER,  // optional, never negative
    SHAPE_REAL,     // optional_real
    SHAPE_BOOLEAN,  // optional
    SHAPE_TEXT,     // const char *
    SHAPE_OBJECT,   // a struct with `fields`
    SHAPE_POINTER,  // to an `element`
    SHAPE_LIST,     // LIST_OF(element)
    SHAPE_MAP,      // number_map, as an object
    SHAPE_TEXT_MAP, // advice_list, as an object
};

struct shape {
    enum shape_kind kind;
    size_t size;
    const struct field *fields; // ends with one that has no name
    const struct shape *element;
};

struct field {
    const char *name;
    size_t offset;
    const struct shape *shape;
    bool required; // a required list is written even when empty, and may be absent when read
};

struct record_schema {
    const char *type;
    bool about_a_process;
    const struct field *fields; // offsets are from the start of struct record
};

// What any LIST_OF() looks like in memory.
struct any_list {
    char *items;
    size_t count;
};

extern const struct record_schema record_schemas[RECORD_TYPE_COUNT];

// The fields that name a process.
extern const struct field process_fields[];
