// A Rust program with a module, a generic function and a trait method, on two threads.
use std::hint::black_box;

mod shapes {
    pub trait Area {
        fn area(&self) -> u64;
    }

    pub struct Square(pub u64);

    impl Area for Square {
        #[inline(never)]
        fn area(&self) -> u64 {
            self.0 * self.0
        }
    }

    #[inline(never)]
    pub fn total<T: Area>(shapes: &[T]) -> u64 {
        shapes.iter().map(Area::area).sum()
    }
}

fn main() {
    let work = || {
        let squares: Vec<_> = (0..100).map(shapes::Square).collect();
        assert_eq!(shapes::total(black_box(&squares)), 328350);
    };
    let thread = std::thread::spawn(work);

    work();
    thread.join().unwrap();
}
