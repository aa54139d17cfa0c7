// What the programs with closures may use, and the code that runs them on both sides.

/// Is not `Copy`.
#[device]
struct Token(u32);

#[device]
impl Token {
    fn peek(&self) -> u32 {
        self.0
    }

    fn bump(&mut self) {
        self.0 = self.0 * 3 + 1;
    }

    fn finish(self) -> u32 {
        !self.0
    }
}

/// Is not `Copy`, even where its fields are.
#[device]
struct Both<A, B> {
    left: A,
    right: B,
}

#[device]
fn note(log: &mut u32, value: u32) {
    *log = *log * 31 + value;
}

#[device]
fn spend(token: Token) -> u32 {
    token.0
}

#[device]
fn read(number: &u32) -> u32 {
    *number
}

#[device]
fn contents(option: &Option<Token>) -> u32 {
    option.as_ref().map_or(0, Token::peek)
}

#[device]
fn call_fn(f: impl Fn(u32) -> u32) -> u32 {
    f(f(1))
}

#[device]
fn call_fn_mut<F: FnMut(u32) -> u32>(mut f: F) -> u32 {
    f(2) * 5 + f(3)
}

#[device]
fn call_fn_once<F>(f: F) -> u32
where
    F: FnOnce(u32) -> u32,
{
    f(4)
}

/// Each call has a copy of its own.
#[device]
fn call_copies(f: impl FnOnce(u32) -> u32 + Copy) -> u32 {
    f(5) * 7 + f(6)
}

/// The copy is taken between two calls.
#[device]
fn call_and_copy(mut f: impl FnMut(u32) -> u32 + Copy) -> u32 {
    let first = f(7);
    let mut copy = f;
    first + f(8) * 3 + copy(9) * 5
}

/// A closure that is written as the argument has this bound for its kind, whatever its body does.
#[device]
fn as_fn_mut<F: FnMut(u32) -> u32>(f: F) -> F {
    f
}

#[device]
fn as_fn_once<F: FnOnce(u32) -> u32>(f: F) -> F {
    f
}

#[device]
fn counted(mut f: impl FnMut(u32) -> u32) -> impl FnMut(u32) -> u32 {
    let mut calls = 0u32;
    move |argument| {
        calls += 1;
        f(argument + calls)
    }
}

#[device]
fn deferred(f: impl FnOnce(u32) -> u32) -> impl FnOnce(u32) -> u32 {
    |argument| f(argument) + 1
}

type Launch = fn(&Device, Grid, &mut Buffer<u32>) -> Result<(), Error>;

fn compare(target: &str, reference: fn(Grid, &mut [u32]), launch: Launch) -> Result<(), Problem> {
    let inputs = [0, 1, 6, 1000, 0x1234_5677, u32::MAX];
    let grid = Grid::new(1, inputs.len());
    let mut expected = inputs;
    reference(grid, &mut expected);
    let device = Device::simulator(target.parse().unwrap());
    let mut logs = device.upload(&inputs)?;
    launch(&device, grid, &mut logs)?;
    require_equal("logs", &logs.to_vec()?, &expected)
}
