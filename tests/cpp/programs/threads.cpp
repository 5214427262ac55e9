// One main for all the devices. Its first argument picks how its threads and processes meet.
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "device.h"

using namespace std::chrono_literals;
using Action = std::function<void()>;

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void set(__gm__ int32_t* word, int32_t value) {
    *word = value;  // write
    write_back();
}

void use_device(int device) {
    aclrtStream stream;
    int32_t *word, value = 0, selected = -1;
    aclrtSetDevice(device);
    aclrtCreateStream(&stream);
    aclrtMalloc(reinterpret_cast<void**>(&word), 64, ACL_MEM_MALLOC_HUGE_FIRST);
    set<<<1, nullptr, stream>>>(word, 100 + device);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(&value, sizeof value, word, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtGetDevice(&selected);
    printf("device %d has %d\n", selected, value);
}

// One thread runs a kernel and then tells; the other hears, and then reads the kernel's word.
void hand_over(const Action& tell, const Action& hear) {
    Device device;
    int32_t* word = device.zeros<int32_t>(16);
    aclrtContext context;
    aclrtGetCurrentContext(&context);
    std::thread writer([&] {
        aclrtSetCurrentContext(context);
        set<<<1, nullptr, device.stream>>>(word, 7);
        device.wait();
        tell();
    });
    hear();
    assert(device.read(word) == 7);  // read
    writer.join();
}

void by_condition() {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_done = false;
    const auto tell = [&] {
        const std::lock_guard lock(mutex);
        is_done = true;
        changed.notify_one();
    };
    hand_over(tell, [&] {
        std::unique_lock lock(mutex);
        assert(changed.wait_for(lock, 1s, [&] { return is_done; }));
    });
}

void by_lock() {
    std::shared_mutex mutex;
    bool is_done = false;
    hand_over([&] { std::unique_lock{mutex}, is_done = true; },
              [&] {
                  while (std::shared_lock{mutex}, !is_done) {
                  }
              });
}

void by_atomic() {
    std::atomic<int> count{0};
    hand_over([&] { count++; },
              [&] {
                  while (count == 0) {
                  }
              });
}

void by_future() {
    std::promise<void> promise;
    hand_over([&] { promise.set_value(); }, [&] { promise.get_future().wait(); });
}

void by_barrier() {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    const auto meet = [&] { pthread_barrier_wait(&barrier); };
    hand_over(meet, meet);
}

void by_pipe() {
    int ends[2];
    char byte = 0;
    pipe(ends);
    hand_over([&] { write(ends[1], &byte, 1); }, [&] { read(ends[0], &byte, 1); });
}

// The child of device 1 goes first, as the semaphore in shared memory makes it.
void processes() {
    auto* turn = static_cast<sem_t*>(
        mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    sem_init(turn, 1, 0);
    pid_t children[2];
    for (int device = 0; device < 2; device++) {
        if ((children[device] = fork()) == 0) {
            device == 0 ? sem_wait(turn) : 0;
            use_device(device);
            sem_post(turn);
            exit(3 + device);
        }
    }
    for (int device = 0, status; device < 2; device++) {
        assert(waitpid(children[device], &status, 0) == children[device]);
        assert(WEXITSTATUS(status) == 3 + device);
    }
}

void killed_child() {
    const pid_t child = fork();
    while (child == 0) {
        sleep(1);
    }
    int status;
    assert(waitpid(child, &status, WNOHANG) == 0);
    kill(child, SIGTERM);
    assert(wait(&status) == child && WTERMSIG(status) == SIGTERM);
}

void threads() {
    uint32_t count;
    aclrtGetDeviceCount(&count);
    std::vector<std::thread> all;
    for (uint32_t device = 0; device < count; device++) {
        all.emplace_back(use_device, device);
    }
    for (std::thread& thread : all) {
        thread.join();
    }
}

void timeouts() {
    const auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(1h);
    std::promise<void> never;
    assert(never.get_future().wait_for(1h) == std::future_status::timeout);
    while (std::chrono::steady_clock::now() < start + 2h + 1s) {
    }
    assert(std::chrono::steady_clock::now() < start + 2h + 2s);
}

void lock_twice() {
    Device device;
    std::mutex mutex;
    mutex.lock();
    std::thread([&] { mutex.lock(); }).join();  // locks
}

void without_device() {
    Device device;
    std::thread([&] { device.wait(); }).join();  // no-device
}

void surroundings() {
    std::string text;
    std::ifstream("input.txt") >> text;
    printf("%s %s\n", getenv("WHO"), text.c_str());
}

int main(int, char** argv) {
    const std::map<std::string, Action> cases = {
        {"threads", threads},
        {"processes", processes},
        {"one-thread", [] { use_device(1), use_device(0); }},
        {"condition", by_condition},
        {"lock", by_lock},
        {"atomic", by_atomic},
        {"future", by_future},
        {"barrier", by_barrier},
        {"pipe", by_pipe},
        {"sleep", [] { hand_over([] {}, [] { sleep(1); }); }},
        {"killed-child", killed_child},
        {"timeouts", timeouts},
        {"left-running", [] { std::thread([] { sleep(1000), abort(); }).detach(), sleep(1); }},
        {"crash", [] { std::thread([] { throw 1; }).join(); }},  // crash
        {"lock-twice", lock_twice},
        {"no-device", without_device},
        {"surroundings", surroundings},
    };
    cases.at(argv[1])();
}
