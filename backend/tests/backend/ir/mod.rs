mod evaluate;
mod interpret;
mod text;
mod verify;
