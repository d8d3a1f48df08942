fn main() {
    lsphook::hook::run(lsphook::hook::Hook::SessionEnd);
}
