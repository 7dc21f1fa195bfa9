// gcc splits off what follows the test, finds no caller to gain by it, and inlines it back.
int work(int);

int guarded(int n) {
    if (n == 0)
        return 0;
    return work(n) + work(n + 1) + work(n + 2);
}
