import org.armedbear.lisp.Fixnum;
import org.armedbear.lisp.Interpreter;
import org.armedbear.lisp.LispObject;

/** Common Lisp, compiled to bytecode: differentiates random formulas, simplifies them and evaluates them exactly. */
public class Abcl implements Workload {
    private static final String PROGRAM = """
        (progn
          (defvar *seed*)
          (defun pick (bound)
            (setf *seed* (mod (+ (* *seed* 1103515245) 12345) 2147483648))
            (mod (ash *seed* -12) bound))
          (defun formula (depth)
            (if (zerop depth)
                (case (pick 4) ((0 1) 'x) (2 'y) (t (pick 5)))
                (list (nth (pick 4) '(+ - * *)) (formula (1- depth)) (formula (pick depth)))))
          (defun combine (op a b)
            (cond ((and (numberp a) (numberp b)) (funcall op a b))
                  ((eq op '*) (cond ((or (eql a 0) (eql b 0)) 0) ((eql a 1) b) ((eql b 1) a) (t (list op a b))))
                  ((eql b 0) a)
                  ((equal a b) (if (eq op '-) 0 (list '* 2 a)))
                  (t (list op a b))))
          (defun derive (term name)
            (if (atom term)
                (if (eq term name) 1 0)
                (destructuring-bind (op a b) term
                  (if (eq op '*)
                      (combine '+ (combine '* (derive a name) b) (combine '* a (derive b name)))
                      (combine op (derive a name) (derive b name))))))
          (defun value (term bindings)
            (etypecase term
              (number term)
              (symbol (cdr (assoc term bindings)))
              (cons (apply (first term) (mapcar (lambda (part) (value part bindings)) (rest term))))))
          (defun survey (count)
            (let ((*seed* 7) (tally (make-hash-table)))
              (dotimes (i count)
                (let* ((term (derive (derive (formula 7) 'x) 'y))
                       (result (value term (list (cons 'x (- (pick 9) 4)) (cons 'y (/ (1+ (pick 6)) 2))))))
                  (incf (gethash (mod (numerator result) 251) tally 0) (denominator result))))
              (reduce (lambda (hash entry) (mod (+ (* hash 31) (car entry) (cdr entry)) 1000003))
                      (sort (loop for key being the hash-keys of tally using (hash-value sum) collect (cons key sum))
                            #'< :key #'car)
                      :initial-value 0))))
        """;

    private final LispObject survey;

    public Abcl() {
        Interpreter lisp = Interpreter.createInstance();
        lisp.eval(PROGRAM);
        lisp.eval("(mapc #'compile '(pick formula combine derive value survey))");
        survey = lisp.eval("#'survey");
    }

    public long run(int size) {
        return survey.execute(Fixnum.getInstance(size * 40)).longValue();
    }
}
