// A CCU kernel's branches, loops and calls.
#pragma once

#include <array>
#include <functional>
#include <tuple>

#include "cosim/ccu/control_calls.h"
#include "cosim/ccu/values.h"

namespace AscendC::ccu {

using LoopConfig = CcuLoopConfig;
using LoopGroupConfig = CcuLoopGroupConfig;
using LoopCfg = CcuLoopCfg;
using LoopGroupCfg = CcuLoopGroupCfg;

// A lambda of variables that returns nothing: a Loop's body, or what CallFunc calls.
class Func {
public:
    template <typename Lambda>
    explicit Func(Lambda body) : Func(body, &Lambda::operator()) {}
    Func(const Func&) = delete;

    uint32_t NumIn() const { return parameters_; }
    void RunBody(Variable* parameters) const { body_(parameters); }

private:
    template <typename Lambda, typename Result, typename... Parameters>
    Func(Lambda body, Result (Lambda::*)(Parameters...) const)
        : parameters_(sizeof...(Parameters)) {
        static_assert(std::is_void_v<Result>, "a ccu::Func cannot return a value");
        body_ = [body]([[maybe_unused]] Variable* next) {
            // Braces take the variables in order, which the arguments of a call would not.
            std::apply(body, std::tuple<Parameters...>{static_cast<Parameters>(*next++)...});
        };
    }

    uint32_t parameters_;
    std::function<void(Variable*)> body_;
};

template <Func& Called, typename... Arguments>
CcuResult CallFunc(Arguments... arguments) {
    if (sizeof...(Arguments) != Called.NumIn()) {
        cosim::refuse("CallFunc must be given as many variables as its Func takes");
    }
    uint64_t func = 0;
    CcuFuncBlockLookup(&Called, &func);
    if (func == 0) {
        CcuFuncBlockBegin(&Called, &func);
        std::vector<Variable> parameters(sizeof...(Arguments));
        for (const Variable& parameter : parameters) {
            CcuFuncDefineInArg(func, parameter.handle);
        }
        Called.RunBody(parameters.data());
        CcuFuncBlockEnd(func);
    }
    const std::array<CcuVariableHandle, sizeof...(Arguments)> handles = {arguments.handle...};
    return CcuFuncCall(func, handles.data(), handles.size());
}

// It records its body at once. The body runs when a LoopGroup names the loop.
class Loop {
public:
    Loop(Variable& word, const Func& body) : Loop(body) { word_ = &word; }
    Loop(const LoopConfig& config, const Func& body) : Loop(body) { config_ = config; }
    Loop(const LoopCfg& config, const Func& body)
        : Loop(LoopConfig{config.addrOffset, config.iterNum}, body) {}
    Loop(Variable&, Variable&, const Func&) {
        cosim::hcomm::refuse_v2("a Loop with a variable for each field");
    }

private:
    friend class LoopGroup;

    explicit Loop(const Func& body) {
        if (body.NumIn() != 0) {
            cosim::refuse("the Func that is a Loop's body cannot take parameters");
        }
        CcuLoopCreate(&handle_);
        _CcuLoopBodyEnter(handle_);
        body.RunBody(nullptr);
        _CcuLoopBodyExit(handle_);
    }

    CcuLoop handle_ = 0;
    const Variable* word_ = nullptr;
    LoopConfig config_{};
};

// Constructing it runs the loops.
class LoopGroup {
    using Loops = std::vector<Loop>;

public:
    LoopGroup(Variable& parallel, Variable& offsets, uint32_t max_loops, const Loops& loops) {
        CcuLoopGroupCreateFromVar(&handle_, max_loops, parallel.handle, offsets.handle);
        Add(loops);
    }
    LoopGroup(const LoopGroupConfig& config, uint32_t max_loops, const Loops& loops) {
        CcuLoopGroupCreate(&handle_, max_loops, &config);
        Add(loops);
    }
    LoopGroup(const LoopGroupCfg& config, uint32_t max_loops, const Loops& loops) {
        CcuLoopGroupCreateCfg(&handle_, max_loops, &config);
        Add(loops);
    }
    LoopGroup(Variable&, Variable&, Variable&, uint32_t, const Loops&) {
        cosim::hcomm::refuse_v2("a LoopGroup that offsets variables");
    }

private:
    void Add(const Loops& loops) const {
        for (const Loop& loop : loops) {
            if (loop.word_ != nullptr) {
                CcuLoopGroupAddLoopFromVar(handle_, loop.handle_, loop.word_->handle);
            } else {
                CcuLoopGroupAddLoop(handle_, loop.handle_, &loop.config_);
            }
        }
    }

    CcuLoopGroup handle_ = 0;
};

namespace detail {

// Each of these begins a construct, and returns what ends it.
using End = std::function<void()>;

inline End If(CondExpr test) {
    CcuIfBegin(test.variable, test.value, test.comparison, "");
    return _CcuIfStackMarkBodyDone;
}

inline End Else() {
    CcuIfElse("");
    return [] { CcuIfEnd(""); };
}

inline End Do() {
    CcuDoWhileBegin("");
    return [] { _CcuDoWhileStackPush(""); };
}

inline End While(CondExpr test) {
    if (_CcuDoWhileStackPopForWhile() != nullptr) {
        return [test] { CcuDoWhileEnd(test.variable, test.value, test.comparison, ""); };
    }
    CcuWhileBegin(test.variable, test.value, test.comparison, "");
    return [] { CcuWhileEnd(""); };
}

}  // namespace detail
}  // namespace AscendC::ccu

// The statement that follows is run once, to record it.
#define COSIM_CCU_CONSTRUCT(begin)                                  \
    for (auto cosim_end = ::AscendC::ccu::detail::begin; cosim_end; \
         cosim_end(), cosim_end = nullptr)
#define CCU_IF(condition) COSIM_CCU_CONSTRUCT(If(condition))
#define CCU_ELSE COSIM_CCU_CONSTRUCT(Else())
#define CCU_WHILE(condition) COSIM_CCU_CONSTRUCT(While(condition))
#define CCU_DO COSIM_CCU_CONSTRUCT(Do())
