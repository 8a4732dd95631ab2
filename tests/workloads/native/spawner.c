// Each line of input is a number of threads to start. They have small stacks, and sleep until the input ends.
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *rest(void *nothing)
{
    pause();
    return nothing;
}

int main(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_attr_setguardsize(&small, 0);
    setlinebuf(stdout);
    puts("ready");
    for (char line[32]; fgets(line, sizeof(line), stdin);) {
        long wanted = strtol(line, NULL, 10), started = 0;
        for (pthread_t thread; started < wanted && pthread_create(&thread, &small, rest, NULL) == 0;)
            started++;
        printf("done %ld\n", started);
    }
    return 0;
}
