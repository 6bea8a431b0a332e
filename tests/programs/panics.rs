// Three times, a callee sleeps for 20 ms and panics, and its caller then sleeps for 60 ms.
extern "C" {
    fn usleep(microseconds: u32) -> i32;
}

#[no_mangle]
#[inline(never)]
fn thrower() {
    unsafe { usleep(20000) };
    std::panic::resume_unwind(Box::new(()));
}

#[no_mangle]
#[inline(never)]
fn catcher() -> bool {
    let result = std::panic::catch_unwind(thrower);
    unsafe { usleep(60000) };
    result.is_err()
}

fn main() {
    for _ in 0..3 {
        assert!(catcher());
    }
}
