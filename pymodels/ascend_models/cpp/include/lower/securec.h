// The bounded copies of Huawei's secure C library, which the vendor's headers include.
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

using errno_t = int;
#define EOK 0

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) {
    if (to == nullptr || from == nullptr) return EINVAL;
    if (room == 0 || count > room) return ERANGE;
    memcpy(to, from, count);
    return EOK;
}
inline errno_t memset_s(void* to, size_t room, int byte, size_t count) {
    if (to == nullptr) return EINVAL;
    memset(to, byte, count < room ? count : room);
    return room == 0 || count > room ? ERANGE : EOK;
}
inline errno_t strcpy_s(char* to, size_t room, const char* from) {
    return memcpy_s(to, room, from, from == nullptr ? 0 : strlen(from) + 1);
}
template <typename... Values>
int snprintf_s(char* to, size_t room, size_t count, const char* format, Values... values) {
    const size_t limit = count < room ? count + 1 : room;
    const int length = snprintf(to, limit, format, values...);
    return length < static_cast<int>(limit) ? length : -1;
}
template <typename... Values>
int sprintf_s(char* to, size_t room, const char* format, Values... values) {
    return snprintf_s(to, room, room, format, values...);
}
