#include "front/wgsl/binder.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/fault.h"
#include "front/wgsl/predeclared.h"

namespace lanework::wgsl {
namespace {

using ast::Decl;
using ast::Expr;
using ast::Stmt;

class Binder {
 public:
  explicit Binder(ast::Module& module) : module_(module), last_user_(module.decl_count) {}

  void run() {
    open();
    for (const Decl* decl : module_.globals) declare(*decl);
    for (Decl* decl : module_.globals) {
      user_ = decl;
      uses_.clear();
      contents(*decl);
      decl->uses = module_.arena.list(uses_);
    }
  }

 private:
  static constexpr size_t kNone = -1;

  struct Binding {
    const Decl* decl;
    size_t scope;
    size_t shadowed;
  };

  struct Scope {
    size_t first_binding = 0;
    Span first_continue;  ///< The first `continue`, if this scope is a loop body.
    bool in_continuing = false;
  };

  void open() { scopes_.push_back({.first_binding = bindings_.size()}); }

  void close() {
    for (; bindings_.size() > scopes_.back().first_binding; bindings_.pop_back()) {
      innermost_[bindings_.back().decl->name] = bindings_.back().shadowed;
    }
    scopes_.pop_back();
  }

  void declare(const Decl& decl) {
    if (decl.kind == Decl::Kind::Assertion) return;
    size_t& innermost = innermost_.try_emplace(decl.name, kNone).first->second;
    if (innermost != kNone && innermost >= scopes_.back().first_binding) {
      throw Fault(decl.span, "'{}' is declared twice", decl.name)
          .label(bindings_[innermost].decl->span, "first here");
    }
    bindings_.push_back({&decl, scopes_.size() - 1, innermost});
    innermost = bindings_.size() - 1;
  }

  void name(Expr& expr) {
    const std::string_view word = module_.source.text(expr.word);
    const auto found = innermost_.find(word);
    if (found == innermost_.end() || found->second == kNone) {
      if (!find_predeclared(word)) throw unknown(word, expr.word);
      return;
    }
    const Binding& binding = bindings_[found->second];
    const Decl* decl = expr.decl = binding.decl;
    if (decl->global && std::exchange(last_user_[decl->id], user_) != user_)
      uses_.push_back({decl, expr.word});

    const Scope& scope = scopes_[binding.scope];
    if (scope.in_continuing && scope.first_continue.known() &&
        scope.first_continue.begin < decl->span.begin) {
      throw Fault(scope.first_continue, "this 'continue' skips the declaration of '{}'", word)
          .label(decl->span, "it is declared here")
          .label(expr.word, "and the 'continuing' block uses it here");
    }
  }

  Fault unknown(std::string_view word, Span span) const {
    if (const std::string_view feature = unsupported_feature_of(word); !feature.empty())
      return unsupported(span, feature);
    Names known;
    for (auto binding = bindings_.rbegin(); binding != bindings_.rend(); ++binding)
      known.push_back(binding->decl->name);
    const Names predeclared = predeclared_names();
    known.insert(known.end(), predeclared.begin(), predeclared.end());
    known.insert(known.end(), {"true", "false"});
    return Fault(span, "unknown name '{}'", word).suggest(word, known);
  }

  void expression(Expr* root) {
    if (root) pending_.push_back(root);
    while (!pending_.empty()) {
      Expr* expr = pending_.back();
      pending_.pop_back();
      if (expr->kind == Expr::Kind::Name) name(*expr);
      pending_.insert(pending_.end(), expr->operands.rbegin(), expr->operands.rend());
    }
  }

  void attributes(ast::Attributes list) {
    for (const ast::Attribute& attribute : list) {
      for (Expr* argument : attribute.arguments) expression(argument);
    }
  }

  void contents(const Decl& decl) {
    attributes(decl.attributes);
    for (Expr* qualifier : decl.qualifiers) expression(qualifier);
    for (const Decl* part : decl.parts) contents(*part);
    attributes(decl.result_attributes);
    expression(decl.type);
    expression(decl.value);
    if (!decl.body) return;
    open();
    for (const Decl* parameter : decl.parts) declare(*parameter);
    statements(*decl.body);
    close();
  }

  void statements(const ast::Block& block) {
    for (const Stmt* stmt : block.statements) statement(*stmt);
  }

  void block(const ast::Block& body) {
    open();
    statements(body);
    close();
  }

  void statement(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::Declare:
        contents(*stmt.decl);
        declare(*stmt.decl);
        break;
      case Stmt::Kind::Block: block(*stmt.body); break;
      case Stmt::Kind::Loop: loop_body(stmt); break;
      case Stmt::Kind::For:
        open();
        if (stmt.first) statement(*stmt.first);
        expression(stmt.value);
        if (stmt.update) statement(*stmt.update);
        loop_body(stmt);
        close();
        break;
      case Stmt::Kind::Continue:
        if (loop_ != kNone && !scopes_[loop_].first_continue.known())
          scopes_[loop_].first_continue = stmt.span;
        break;
      default:
        expression(stmt.target);
        expression(stmt.value);
        for (const ast::Clause& clause : stmt.clauses) {
          for (Expr* test : clause.tests) expression(test);
          block(*clause.body);
        }
    }
  }

  void loop_body(const Stmt& loop) {
    open();
    const size_t outer = std::exchange(loop_, scopes_.size() - 1);
    statements(*loop.body);
    if (loop.continuing) {
      scopes_.back().in_continuing = true;
      block(*loop.continuing);
    }
    loop_ = outer;
    close();
  }

  ast::Module& module_;
  std::unordered_map<std::string_view, size_t> innermost_;  ///< An index into `bindings_`, or kNone.
  std::vector<Binding> bindings_;
  std::vector<Scope> scopes_;
  size_t loop_ = kNone;  ///< The scope of the innermost loop's body.
  std::vector<Expr*> pending_;
  const Decl* user_ = nullptr;  ///< The global that is being walked.
  std::vector<ast::Use> uses_;
  std::vector<const Decl*> last_user_;  ///< By declaration id: the last global that used it.
};

/// A stack frame of the depth-first search over globals.
struct Visit {
  const Decl* decl;
  size_t next = 0;

  const ast::Use& last_use() const { return decl->uses[next - 1]; }
};

Fault cycle(const std::vector<Visit>& path, const Decl& start) {
  constexpr size_t kLinksShown = 8;
  const std::span<const Visit> links(std::ranges::find(path, &start, &Visit::decl), path.end());
  const bool calls = start.kind == Decl::Kind::Function;
  Fault fault(links.back().last_use().span, "'{}' {}", start.name,
              calls ? "calls itself, but WGSL has no recursion" : "is defined in terms of itself");
  for (const Visit& link : links.first(std::min(links.size() - 1, kLinksShown))) {
    fault.label(link.last_use().span, "'{}' uses '{}' here", link.decl->name, link.last_use().decl->name);
  }
  return fault;
}

/// Sorts the globals topologically. The depth-first search uses an explicit stack, since a dependency chain
/// can be as long as the source.
void sort_globals(ast::Module& module) {
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(module.decl_count, Mark::New);
  std::vector<Visit> path;
  const auto enter = [&](const Decl& decl) {
    if (marks[decl.id] == Mark::Open) throw cycle(path, decl);
    if (marks[decl.id] == Mark::Done) return;
    marks[decl.id] = Mark::Open;
    path.push_back({&decl});
  };
  for (const Decl* root : module.globals) {
    enter(*root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next < visit.decl->uses.size()) {
        enter(*visit.decl->uses[visit.next++].decl);
      } else {
        marks[visit.decl->id] = Mark::Done;
        module.ordered.push_back(visit.decl);
        path.pop_back();
      }
    }
  }
}

}  // namespace

void bind(ast::Module& module) {
  Binder(module).run();
  sort_globals(module);
}

}  // namespace lanework::wgsl
