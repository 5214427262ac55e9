// A googletest suite whose own main forks a process for each PE in each test.
#include <gtest/gtest.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "acl/acl.h"
#include "shmem.h"

void pass_on(aclrtStream stream, int32_t* word, int value, bool meets);

namespace {

int pes = 0;

void run_pe(int pe, const std::function<void(int, aclrtStream, int32_t*)>& body) {
    aclrtStream stream;
    aclInit(nullptr);
    aclrtSetDevice(pe);
    aclrtCreateStream(&stream);
    aclshmemx_init_attr_t attributes{};
    attributes.my_pe = pe;
    attributes.n_pes = pes;
    attributes.local_mem_size = 1 << 20;
    strcpy(attributes.ip_port, "tcp://127.0.0.1:8998");
    aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);
    body(pe, stream, static_cast<int32_t*>(aclshmem_calloc(16, sizeof(int32_t))));
    aclshmem_finalize();
}

// A child gives its verdict by a signal, as those of SHMEM's own tests do.
void on_each_pe(const std::function<void(int, aclrtStream, int32_t*)>& body) {
    for (int pe = 0; pe < pes; pe++) {
        if (fork() == 0) {
            run_pe(pe, body);
            raise(testing::Test::HasFailure() ? SIGUSR2 : SIGUSR1);
        }
    }
    for (int status; wait(&status) > 0;) {
        EXPECT_EQ(WTERMSIG(status), SIGUSR1);  // parent
    }
}

int read_word(const int32_t* word) {
    int32_t value;
    aclrtMemcpy(&value, sizeof value, word, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST);  // read
    return value;
}

int from_neighbour(int pe, aclrtStream stream, int32_t* word, bool meets = true) {
    pass_on(stream, word, 10 + pe, meets);
    aclrtSynchronizeStream(stream);
    return read_word(word);
}

}  // namespace

TEST(Ring, Races) {
    on_each_pe([](int pe, auto stream, auto word) { from_neighbour(pe, stream, word, false); });
}

TEST(Ring, Hangs) {
    on_each_pe([](int pe, auto stream, auto word) { from_neighbour(pe, stream, word, pe == 0); });
}

TEST(Ring, Crashes) {
    on_each_pe([](int, auto, auto word) { *word = 1; });  // crash
}

TEST(Ring, ExpectsTheWrongValue) {
    on_each_pe([](int pe, auto stream, auto word) {
        EXPECT_EQ(from_neighbour(pe, stream, word), 10 + pe);  // expectation
    });
}

TEST(Ring, Passes) {
    on_each_pe([](int pe, auto stream, auto word) {
        std::cout << "I am " << pe << std::endl;
        EXPECT_EQ(from_neighbour(pe, stream, word), 10 + (pe + pes - 1) % pes);
    });
}

TEST(Host, Skips) { GTEST_SKIP() << "needs 8 PEs"; }
TEST(Host, Exits) { exit(0); }
TEST(Host, Dies) { EXPECT_DEATH(abort(), ""); }
TEST(Host, DISABLED_Fails) { FAIL(); }

TEST(Stuck, Blocks) { sigsuspend(new sigset_t{}); }
TEST(Stuck, Not) {}

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    pes = atoi(argv[1]);
    const int status = RUN_ALL_TESTS();
    sleep(30);
    return status;
}
