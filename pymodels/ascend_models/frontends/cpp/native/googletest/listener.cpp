// Linked into a program that uses googletest. It tells Python which tests there are, and how the
// one that runs fares. frontends/cpp/suite.py is the other side.
#include <gtest/gtest.h>

#include "runtime.h"

namespace {

using namespace cosim;

class Listener : public testing::EmptyTestEventListener {
    void OnTestProgramStart(const testing::UnitTest& tests) override {
        std::string chosen;
        for (int i = 0; i < tests.total_test_suite_count(); i++) {
            const testing::TestSuite& suite = *tests.GetTestSuite(i);
            for (int j = 0; j < suite.total_test_count(); j++) {
                if (const testing::TestInfo& test = *suite.GetTestInfo(j); test.should_run()) {
                    chosen += std::string(suite.name()) + '.' + test.name() + '\n';
                }
            }
        }
        ask_number("googletest.chosen",
                   {text(chosen.c_str()), text(GTEST_FLAG_GET(filter).c_str())});
    }

    void OnTestPartResult(const testing::TestPartResult& part) override {
        if (!part.passed() && is_scheduled()) {
            ask_number(part.skipped() ? "googletest.skipped" : "googletest.failed",
                       {text(part.message())});
        }
    }

    void OnTestProgramEnd(const testing::UnitTest&) override {
        ask_number("googletest.finished", {});
    }
};

}  // namespace

// The linker sends `RUN_ALL_TESTS` through here.
extern "C" int __real__ZN7testing8UnitTest3RunEv(testing::UnitTest*);
extern "C" int __wrap__ZN7testing8UnitTest3RunEv(testing::UnitTest* tests) {
    if (const std::string filter = ask(nullptr, {}, "googletest.own_filter", nullptr, 0);
        !filter.empty()) {
        GTEST_FLAG_SET(filter, filter);
    }
    tests->listeners().Append(new Listener);
    return __real__ZN7testing8UnitTest3RunEv(tests);
}

// For a suite that is usually linked with gtest_main.
__attribute__((weak)) int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
