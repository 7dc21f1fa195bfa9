// Has the standard library inline some thousand calls, many levels deep.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

namespace {
struct Word {
    std::string text;
    std::shared_ptr<int> uses;
};
}

int main(int argc, char **argv) {
    std::map<std::string, int> counts;
    std::unordered_set<size_t> lengths;
    std::vector<Word> words;
    std::function<void(const char *)> add = [&](const char *text) {
        words.push_back({text, std::make_shared<int>(++counts[text])});
        lengths.insert(words.back().text.size());
    };
    std::for_each(argv, argv + argc, add);
    std::stable_sort(words.begin(), words.end(), [](auto &a, auto &b) { return *a.uses < *b.uses; });
    return words[0].text.size() + lengths.size();
}
