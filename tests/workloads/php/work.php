<?php
// Usage: work.php CASE [SECONDS]. Each case takes that much CPU time.

namespace Shop;

function spin(int $rounds): int
{
    $total = 0;
    for ($round = 0; $round < $rounds; $round++) $total = ($total * 31 + $round) % 1000003; // The hot line
    return $total;
}

function cpu_time(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

function repeat(float $seconds, callable $step): void
{
    for ($stop = cpu_time() + $seconds; cpu_time() < $stop;) {
        for ($round = 0; $round < 10; $round++) $step();
    }
}

final class Handler
{
    public function größe(): int
    {
        return spin(40000);
    }

    public function digest(): string
    {
        return hash('sha512', str_repeat('x', 1 << 16));
    }

    public function rank(): array
    {
        $items = [3, 1, 2];
        usort($items, fn ($left, $right) => spin(8000 + $left) <=> spin(8000 + $right));
        return $items;
    }

    public function search(): int
    {
        return preg_match('/(a|b)*\d{3}[xy]z/', str_repeat('ab', 250) . '12z');
    }

    public function stream(): void
    {
        foreach (outer() as $ignored);
    }

    public function apart(): void
    {
        (new \Fiber(on_fiber(...)))->start();
    }
}

function outer(): \Generator
{
    yield from middle();
}

function middle(): \Generator
{
    yield from inner();
}

function inner(): \Generator
{
    yield 0;
    yield spin(40000);
}

function on_fiber(): int
{
    return spin(40000) + 1;
}

function mixed(float $seconds): void
{
    $handler = new Handler();
    $steps = ['größe', 'digest', 'rank', 'search', 'stream', 'apart'];
    for ($turn = 0; $turn < $seconds * 100; $turn++) {
        repeat(0.01, [$handler, $steps[$turn % count($steps)]]);
    }
}

function descend(int $depth, float $seconds): int
{
    $depth ? descend($depth - 1, $seconds) : repeat($seconds, fn () => spin(40000));
    return $depth;
}

function too_deep(float $seconds): void
{
    descend(5000, $seconds);
}

function waits(): void
{
    touch('ready');
    sleep(600); // The line that waits
}

("Shop\\" . $argv[1])((float) ($argv[2] ?? 0.6));
