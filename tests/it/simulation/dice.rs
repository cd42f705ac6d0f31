//! The kinds of random choice that scripts and storms make.

use fastrand::Rng;

pub trait Dice {
    fn one_in(&mut self, times: u8) -> bool;

    fn pick<T: Clone>(&mut self, options: &[T]) -> T;

    /// Each option is as likely as its share of the weights, which add up to 255 at most.
    fn weighted<T: Copy>(&mut self, options: &[(T, u8)]) -> T;
}

impl Dice for Rng {
    fn one_in(&mut self, times: u8) -> bool {
        self.u8(0..times) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())].clone()
    }

    fn weighted<T: Copy>(&mut self, options: &[(T, u8)]) -> T {
        let total: u8 = options.iter().map(|(_, weight)| weight).sum();
        let mut roll = self.u8(0..total);
        for &(option, weight) in options {
            if roll < weight {
                return option;
            }
            roll -= weight;
        }
        unreachable!("the roll is below the total")
    }
}
