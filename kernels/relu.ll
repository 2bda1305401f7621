; ModuleID = 'relu.c'
source_filename = "relu.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @relu(ptr nocapture noundef readonly %0, ptr nocapture noundef writeonly %1) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !22)
    #dbg_value(ptr %1, !19, !DIExpression(), !22)
    #dbg_value(i32 0, !20, !DIExpression(), !23)
  br label %4, !dbg !24

3:                                                ; preds = %4
  ret void, !dbg !25

4:                                                ; preds = %2, %4
  %5 = phi i64 [ 0, %2 ], [ %10, %4 ]
    #dbg_value(i64 %5, !20, !DIExpression(), !23)
  %6 = getelementptr inbounds i32, ptr %0, i64 %5, !dbg !26
  %7 = load i32, ptr %6, align 4, !dbg !26, !tbaa !28
  %8 = tail call i32 @llvm.smax.i32(i32 %7, i32 0), !dbg !26
  %9 = getelementptr inbounds i32, ptr %1, i64 %5, !dbg !32
  store i32 %8, ptr %9, align 4, !dbg !33, !tbaa !28
  %10 = add nuw nsw i64 %5, 1, !dbg !34
    #dbg_value(i64 %10, !20, !DIExpression(), !23)
  %11 = icmp eq i64 %10, 512, !dbg !35
  br i1 %11, label %3, label %4, !dbg !24, !llvm.loop !36
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smax.i32(i32, i32) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "relu.c", directory: ".", checksumkind: CSK_MD5, checksum: "9419a58e53ba6ccc7c3a9be60081acbb")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "relu", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20}
!18 = !DILocalVariable(name: "in", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "out", arg: 2, scope: !10, file: !1, line: 4, type: !16)
!20 = !DILocalVariable(name: "i", scope: !21, file: !1, line: 5, type: !15)
!21 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!22 = !DILocation(line: 0, scope: !10)
!23 = !DILocation(line: 0, scope: !21)
!24 = !DILocation(line: 5, column: 3, scope: !21)
!25 = !DILocation(line: 7, column: 1, scope: !10)
!26 = !DILocation(line: 6, column: 14, scope: !27)
!27 = distinct !DILexicalBlock(scope: !21, file: !1, line: 5, column: 3)
!28 = !{!29, !29, i64 0}
!29 = !{!"int", !30, i64 0}
!30 = !{!"omnipotent char", !31, i64 0}
!31 = !{!"Simple C/C++ TBAA"}
!32 = !DILocation(line: 6, column: 5, scope: !27)
!33 = !DILocation(line: 6, column: 12, scope: !27)
!34 = !DILocation(line: 5, column: 29, scope: !27)
!35 = !DILocation(line: 5, column: 21, scope: !27)
!36 = distinct !{!36, !24, !37, !38, !39}
!37 = !DILocation(line: 6, column: 34, scope: !21)
!38 = !{!"llvm.loop.mustprogress"}
!39 = !{!"llvm.loop.unroll.disable"}
