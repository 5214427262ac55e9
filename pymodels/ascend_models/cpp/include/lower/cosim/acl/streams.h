// Streams and events.
#pragma once

#include "cosim/acl/base.h"

#define ACL_STREAM_FAST_LAUNCH 0x1U
#define ACL_STREAM_FAST_SYNC 0x2U
#define ACL_STREAM_HUGE 0x8U
#define ACL_CONTINUE_ON_FAILURE 0x0U
#define ACL_STOP_ON_FAILURE 0x1U
#define ACL_EVENT_SYNC 0x1U
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2U
#define ACL_EVENT_TIME_LINE 0x8U

enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE, ACL_STREAM_STATUS_NOT_READY };
enum aclrtEventRecordedStatus {
    ACL_EVENT_RECORDED_STATUS_NOT_READY,
    ACL_EVENT_RECORDED_STATUS_COMPLETE
};

inline aclError aclrtCreateStream(aclrtStream* stream) {
    return cosim::give(stream, "acl.create_stream");
}
inline aclError aclrtDestroyStream(aclrtStream stream) {
    return cosim::succeed("acl.destroy_stream", {cosim::handle(stream)});
}
inline aclError aclrtDestroyStreamForce(aclrtStream stream) {
    return cosim::succeed("runtime.abandon_stream", {cosim::handle(stream)});
}
// A task that fails ends the run with a finding, in either mode.
inline aclError aclrtSetStreamFailureMode(aclrtStream, uint64_t /* mode */) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStream(aclrtStream stream) {
    return cosim::succeed("acl.synchronize_stream", {cosim::handle(stream)});
}

inline aclError aclrtSynchronizeDevice() { return cosim::succeed("acl.synchronize_device"); }

// Priorities and these flags only change how fast things go.
inline aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t /* priority */,
                                            uint32_t flag) {
    if ((flag & ~(ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC | ACL_STREAM_HUGE)) != 0) {
        cosim::refuse(
            "ascend-cosim does not model streams that belong to a model or to the device");
    }
    return aclrtCreateStream(stream);
}
inline aclError aclrtCreateStream(aclrtStream* stream, uint32_t priority, uint32_t flag) {
    return aclrtCreateStreamWithConfig(stream, priority, flag);
}

inline aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
    const bool is_done = cosim::ask<bool>("acl.query_stream", {cosim::handle(stream)});
    *status = is_done ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

// The three kinds differ in what a wait before the record does: see docs/api/acl.md.
inline aclError aclrtCreateEvent(aclrtEvent* event) {
    return cosim::give(event, "runtime.create_event", {ACL_EVENT_SYNC, false, true});
}
inline aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) {
    return cosim::give(event, "runtime.create_event", {flag, true, false});
}
inline aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
    return cosim::give(event, "runtime.create_event", {flag, false, false});
}
inline aclError aclrtCreateEvent(aclrtEvent* event, uint32_t flag) {
    return aclrtCreateEventExWithFlag(event, flag);
}

inline aclError aclrtDestroyEvent(aclrtEvent event) {
    return cosim::succeed("runtime.destroy_event", {cosim::handle(event)});
}
inline aclError aclrtSynchronizeEvent(aclrtEvent event) {
    return cosim::succeed("acl.synchronize_event", {cosim::handle(event)});
}
inline aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    return cosim::succeed("acl.record_event", {cosim::handle(event), cosim::handle(stream)});
}
inline aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return cosim::succeed("acl.stream_wait_event", {cosim::handle(stream), cosim::handle(event)});
}
inline aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
    return cosim::succeed("acl.reset_event", {cosim::handle(event), cosim::handle(stream)});
}
inline aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
    return cosim::give(status, "acl.query_event", {cosim::handle(event)});
}
inline aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t* microseconds) {
    return cosim::give(microseconds, "runtime.event_timestamp", {cosim::handle(event)});
}
inline aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    return cosim::give(milliseconds, "acl.event_elapsed_time",
                       {cosim::handle(start), cosim::handle(end)});
}

// A wait that never ends is a deadlock here, whatever its time-out.
inline aclError aclrtSynchronizeDeviceWithTimeout(int32_t) { return aclrtSynchronizeDevice(); }
inline aclError aclrtSynchronizeDevice(int32_t) { return aclrtSynchronizeDevice(); }
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) {
    return aclrtSynchronizeStream(stream);
}
inline aclError aclrtSynchronizeStream(aclrtStream stream, int32_t) {
    return aclrtSynchronizeStream(stream);
}
inline aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t) {
    return aclrtSynchronizeEvent(event);
}
inline aclError aclrtSynchronizeEvent(aclrtEvent event, int32_t) {
    return aclrtSynchronizeEvent(event);
}
inline aclError aclrtStreamWaitEventWithTimeout(aclrtStream stream, aclrtEvent event, int32_t) {
    return aclrtStreamWaitEvent(stream, event);
}
inline aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event, int32_t) {
    return aclrtStreamWaitEvent(stream, event);
}
