<?php
// Usage: client.php SOCKET REQUESTS SCRIPT... Has php-fpm run each script in turn.

function record(int $type, string $content): string
{
    return pack('CCnnxx', 1, $type, 1, strlen($content)) . $content;
}

[, $socket, $requests] = $argv;
$scripts = array_slice($argv, 3);
for ($request = 0; $request < $requests; $request++) {
    while (!($server = @stream_socket_client("unix://$socket"))) usleep(10000);
    $parameters = '';
    $script = realpath($scripts[$request % count($scripts)]);
    foreach (['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script] as $name => $value) {
        $parameters .= pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
    }
    fwrite($server, record(1, pack('nx6', 1)) . record(4, $parameters) . record(4, '') . record(5, ''));
    stream_get_contents($server);
}
