// Messages between threads.
#include "unit.h"

#include "util/queue.h"

static size_t size_of_message(unsigned number)
{
    return number % 7 ? number * 31 % 300 : number * 997 % 20000;
}

static void assert_next_is(struct queue *queue, unsigned number)
{
    const struct message *message = queue_take(queue);
    assert_non_null(message);
    assert_int_equal(message->size, size_of_message(number));
    assert_int_equal((uintptr_t)message->bytes % 8, 0);
    for (size_t i = 0; i < message->size; i++)
        assert_int_equal((uint8_t)message->bytes[i], (uint8_t)number);
}

TEST(messages_of_any_size_come_out_whole_and_in_order)
{
    static char bytes[20000];
    struct queue queue;
    queue_init(&queue);
    unsigned taken = 0, added = 0;
    for (; added < 1000; added++) {
        memset(bytes, (int)added, sizeof(bytes));
        assert_true(queue_add(&queue, bytes, size_of_message(added), SIZE_MAX));
        if (added % 3 == 0)
            assert_next_is(&queue, taken++);
    }
    assert_false(queue_add(&queue, bytes, 1, queue_bytes(&queue)));
    while (taken < added)
        assert_next_is(&queue, taken++);
    assert_null(queue_take(&queue));
    assert_int_equal(queue_bytes(&queue), 0);
}
