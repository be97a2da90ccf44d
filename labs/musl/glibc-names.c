// What a libstdc++ that was built for glibc, and Node itself, ask for and musl does not have.
#include <pthread.h>
#include <time.h>

char __libc_single_threaded = 0;

// Without this name libstdc++ takes the program for one with no threads, and aborts when two race to set up a static.
int __pthread_key_create(pthread_key_t *key, void (*destroy)(void *)) { return pthread_key_create(key, destroy); }

// A processor with no known features.
unsigned int __cpu_model[4] = {0};
int __cpu_indicator_init(void) { return 0; }

size_t __strftime_l(char *text, size_t size, const char *format, const struct tm *time, locale_t locale) {
  return strftime_l(text, size, format, time, locale);
}
